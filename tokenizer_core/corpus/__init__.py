"""Files to documents, and documents to the counts that trainers read."""
