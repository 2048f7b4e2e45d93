"""The web console. It has no authority of its own: it acts with the credentials of whoever is signed in."""
