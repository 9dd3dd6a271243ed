"""Project members, invitations and account administration."""
