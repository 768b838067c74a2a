"""Words, HTML and charts that the pages and the report share. Nothing here imports Streamlit."""
