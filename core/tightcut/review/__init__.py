"""The local web server of the review page and the start page, a thin layer over `service`."""
