"""The Streamlit app: a module for each script in pages/, and the modules that they share."""
