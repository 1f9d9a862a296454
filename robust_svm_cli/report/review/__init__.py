"""The list of suspects in the forms that people review: CSV, a workbook and a web page."""
