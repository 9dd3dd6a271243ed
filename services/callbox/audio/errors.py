class AudioError(Exception):
    """A recording cannot be read, or a request for its audio is invalid. The message is shown to users."""

    def __init__(self, message: str, *, code: str = "audio-unreadable") -> None:
        super().__init__(message)
        # Like `ClientError.code`.
        self.code = code
