"""Reading English as dialogue acts, on numpy alone."""
