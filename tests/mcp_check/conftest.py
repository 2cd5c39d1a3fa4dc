from tests.agents.models.conftest import own_environment  # noqa: F401 - fixtures
