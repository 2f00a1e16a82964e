"""A page as one HTML file that needs no network."""

from kuberth.reports.html.document import page_html

__all__ = ["page_html"]
