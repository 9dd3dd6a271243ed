"""The pages under the Recordings tab, and the page of directory grants."""
