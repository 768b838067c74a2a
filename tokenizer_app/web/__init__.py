"""The parts that the Streamlit pages are made of."""
