"""Three-way merging of one file by region."""
