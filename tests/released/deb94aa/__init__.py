"""What commit deb94aa released, beyond what the first release did."""
