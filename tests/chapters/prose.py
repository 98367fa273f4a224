"""Reading the text that a chapter shows."""

import re


def shows_nan(text):
    """Listings of the library are left out, since code may mention ``nan``."""
    without_listings = re.sub(r"(?s)````python.*?````", "", text)
    return bool(re.search(r"\bnan\b", without_listings, re.IGNORECASE))
