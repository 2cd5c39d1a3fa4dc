from tests.agents.models.conftest import capture, model, own_environment  # noqa: F401 - fixtures
