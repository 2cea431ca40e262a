import pytest

from support.stored import V0_1, V0_2


@pytest.fixture(params=[V0_1, V0_2], ids=lambda release: release.version)
def release(request):
    return request.param
