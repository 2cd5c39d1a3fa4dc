"""What a trace calls the parts of it that capture had to shorten."""

ANSWER = "the answer"
END_STATE = "the end state"
RESULT = "a tool's result"


def arguments_of(tool: str) -> str:
    return f"the arguments of {tool}"
