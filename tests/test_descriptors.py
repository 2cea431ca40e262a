"""What a process holds, and what becomes of it in daemons, in forks and when descriptors are short."""

import pytest

import uniflake
from support.process import held_by
from support.proxy import Proxy

LIMIT = "import os, resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))\n"


@pytest.mark.parametrize("reopening", ["configure", "deleted"])
def test_a_daemons_own_descriptors_are_left_alone(script, tmp_path, state_dir, reopening):
    source = f"""import os, shutil, time
uniflake.next_id()
os.closerange(3, 1024)
logs = [os.open(f"log{{number}}", os.O_WRONLY | os.O_CREAT) for number in range(10)]
if "{reopening}" == "configure":
    uniflake.configure(node=8)
else:
    shutil.rmtree("{state_dir}")
for _ in range(20):
    uniflake.next_id()
    for log in logs:
        os.write(log, b"a line\\n")
    time.sleep(0.2)"""
    script("python", source, UNIFLAKE_NODE=7)
    assert [path.read_text() for path in tmp_path.glob("log*")] == ["a line\n" * 20] * 10
    assert not any(b"a line" in path.read_bytes() for path in state_dir.rglob("*") if path.is_file())


def test_a_counters_connection_is_not_taken_for_a_daemons_descriptor(script, redis, tmp_path):
    uniflake.create_counter(redis.url, "orders", block=1)
    source = f"""import os
counter = uniflake.IdCounter("{redis.url}", "orders")
counter.next_id()
os.closerange(3, 1024)
logs = [os.open(f"log{{number}}", os.O_WRONLY | os.O_CREAT) for number in range(10)]
print(counter.next_id())
for log in logs:
    os.write(log, b"a line")"""
    assert script("python", source) == "2\n"
    assert [path.read_text() for path in tmp_path.glob("log*")] == ["a line"] * 10


def test_no_lock_or_descriptor_outlives_a_call(start, language, redis):
    uniflake.init_store(redis.url)
    process = start(language)
    process.status()
    descriptors, _ = held_by(process.pid)
    for settings in ({"node": 7}, {"node": "random"}, {"node": "", "store": redis.url}):
        process.configure(**settings)
        assert process.next_id() > 0 and process.uniqid()
    assert held_by(process.pid)[0] == descriptors


def test_a_fork_during_a_renewal_draws_on(script, redis):
    source = """import os, signal, threading, time
done = False
def keep_renewing():
    while not done:
        uniflake.next_id()
        time.sleep(0.001)
uniflake.next_id()
thread = threading.Thread(target=keep_renewing)
thread.start()
for _ in range(20):
    time.sleep(0.05)
    if os.fork() == 0:
        signal.alarm(30)
        for _ in range(10):
            os.write(1, b"%d " % uniflake.next_id())
            time.sleep(0.1)
        os._exit(0)
done = True
thread.join()
assert not any(os.wait()[1] for _ in range(20))"""
    uniflake.init_store(redis.url)
    with Proxy(redis) as proxy:
        # With a short lease and a slow store, a renewal is under way for much of the time.
        proxy.delay = 0.03
        drawn = script("python", source, UNIFLAKE_NODE="", UNIFLAKE_STORE=proxy.url, UNIFLAKE_LEASE_MS=600).split()
    assert len(set(drawn)) == 200 and proxy.connections > 2


def test_a_thousand_configure_calls_under_a_low_descriptor_limit(script):
    source = """for number in range(1000):
    uniflake.configure(node=number % 20, state_dir=f"state{number // 20}", max_lead_ms=0)
print(uniflake.decode(uniflake.next_id()).node)"""
    assert script("python", LIMIT + source) == "19\n"


def test_a_thousand_counters_under_a_low_descriptor_limit(script, redis):
    source = f"""counters = []
for number in range(1000):
    uniflake.create_counter("{redis.url}", f"counter{{number}}", start=number + 1)
    counters.append(uniflake.IdCounter("{redis.url}", f"counter{{number}}"))
    counters[-1].next_id()
print(*(counter.next_id() for counter in counters))"""
    assert [int(word) for word in script("python", LIMIT + source).split()] == list(range(2, 1002))


def test_the_error_says_when_descriptors_have_run_out(script):
    """It frees one descriptor at a time, so that each step of opening fails in turn."""
    source = """held = []
try:
    while True:
        held.append(os.open("/dev/null", os.O_RDONLY))
except OSError:
    pass
while True:
    try:
        uniflake.next_id()
        break
    except uniflake.UniflakeError as error:
        print(error)
        os.close(held.pop())"""
    messages = script("python", LIMIT + source).splitlines()
    assert messages
    for message in messages:
        assert "open files" in message, message
        assert not any(wrong in message for wrong in ("/proc", "writable directory")), message
