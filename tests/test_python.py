"""What is particular to the Python package."""

import copy
import pickle
import signal
import subprocess
from datetime import datetime

import numpy as np
import pytest

import uniflake
from support import run
from support.process import PROGRAMS


def test_other_threads_run_while_a_call_waits_for_the_clock(script):
    source = """import threading, time
thread = threading.Thread(target=uniflake.next_ids, args=[128 * 1500])
thread.start()
turns = 0
while thread.is_alive():
    time.sleep(0.001)
    turns += 1
print(turns)"""
    assert int(script("python", source, UNIFLAKE_LAYOUT="js53", UNIFLAKE_MAX_LEAD_MS=0)) > 20


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(script, method):
    source = f"""import multiprocessing
if __name__ == "__main__":
    uniflake.next_id()
    with multiprocessing.get_context("{method}").Pool(3) as pool:
        print(len({{id for batch in pool.map(uniflake.next_ids, [100_000] * 9) for id in batch}}))"""
    assert int(script("python", source)) == 900_000


@pytest.mark.parametrize("is_warned", [False, True], ids=["quiet", "warning"])
def test_the_first_id_is_drawn_as_the_interpreter_exits(script, warned, is_warned):
    source = """import os
class Late:
    def __del__(self, next_id=uniflake.next_id, write=os.write):
        write(1, b"%d" % next_id())
late = Late()"""
    assert int(script("python", source, **(warned if is_warned else {}))) > 0


@pytest.mark.parametrize(
    "call",
    [
        "uniflake.status()",
        # This holds the thread in the Python code that status() runs.
        "json.loads = stall; uniflake.status()",
        "uniflake.next_ids(100_000)",
        "uniflake.IdGenerator(state_dir=SlowPath())",
        "uniflake.IdGenerator(layout=SlowText())",
        "uniflake.IdGenerator(node='', store='').next_id()",
    ],
)
def test_exit_while_a_daemon_thread_is_in_a_call(script, call):
    source = f"""import json, logging, os, threading, time
def stall(*_):
    while True:
        time.sleep(0.001)
class SlowPath:
    __fspath__ = stall
class SlowText:
    __str__ = stall
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
def work():
    while True:
        {call}
logging.getLogger("uniflake").addFilter(stall)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
logging.keeps_the_interpreter_exiting = SlowExit()
print("done")"""
    assert script("python", source, UNIFLAKE_LAYOUT="sonyflake") == "done\n"


@pytest.mark.parametrize("wait", ["clock", "store"])
def test_ctrl_c_ends_a_waiting_call(env, wait):
    source = f"""import signal, socket, uniflake
# A job that a shell has put in the background starts with this signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
silent = socket.create_server(("127.0.0.1", 0))
store = f"redis://127.0.0.1:{{silent.getsockname()[1]}}"
source = {{
    "clock": lambda: uniflake.IdGenerator(layout="sonyflake"),
    "store": lambda: uniflake.IdCounter(store, "orders", store_timeout_ms=60_000),
}}["{wait}"]()
try:
    print("waiting", flush=True)
    source.next_ids(10**6)
except KeyboardInterrupt:
    print("interrupted", uniflake.next_id() > 0)"""
    with subprocess.Popen([PROGRAMS["python"], "-c", source], env=env, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "waiting\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
            child.send_signal(signal.SIGINT)
            # Left alone, either call takes more than half a minute.
            assert child.communicate(timeout=5)[0] == "interrupted True\n"
        finally:
            child.kill()


def test_sub_interpreters_draw_ids_and_see_errors(env):
    """These are of the kind that mod_wsgi and uWSGI make, which share one GIL."""
    inner = """import uniflake
try:
    print(uniflake.next_id(), *uniflake.next_ids(3), flush=True)
    uniflake.configure(node=-1)
except uniflake.UniflakeError as error:
    print(error.kind, flush=True)"""
    source = f"import _testcapi\nfor _ in range(2): _testcapi.run_in_subinterp({inner!r})\nexec({inner!r})"
    lines = run(PROGRAMS["python"], "-c", source, env=env, timeout=10).splitlines()
    assert len(set(" ".join(lines[::2]).split())) == 12 and lines[1::2] == ["config"] * 3


def test_a_signal_handler_may_draw_an_id_while_a_call_waits(script):
    source = """import signal
inner = []
signal.signal(signal.SIGALRM, lambda *_: inner.append(uniflake.next_id()))
uniflake.next_id()
signal.setitimer(signal.ITIMER_REAL, 0.05)
outer = uniflake.next_ids(20_000)
print(len({*inner, *outer}), outer[0] < inner[0] < outer[-1])"""
    assert script("python", source, UNIFLAKE_LAYOUT="sonyflake", UNIFLAKE_MAX_LEAD_MS=0) == "20001 True\n"


def test_settings_take_other_libraries_types(tmp_path):
    generator = uniflake.IdGenerator(state_dir=tmp_path, node=np.int64(612), layout=uniflake.Layout("tsid"))
    assert generator.decode(generator.next_id()).node == 612


@pytest.mark.parametrize("value", ["False", "b'state'", "{'state'}", "object()", "print"])
def test_a_stray_value_names_no_directory(script, tmp_path, value):
    source = f"""try:
    uniflake.IdGenerator(state_dir={value})
except uniflake.UniflakeError as error:
    print(error)"""
    assert "state_dir must be a path" in script("python", source)
    assert not any(path.is_dir() for path in tmp_path.iterdir())


def test_a_time_without_a_zone_is_refused():
    with pytest.raises(uniflake.UniflakeError, match="zone") as raised:
        uniflake.min_id_at(datetime(2026, 1, 1), "twitter")
    assert raised.value.kind == "invalid_input"


def test_an_error_crosses_a_process_boundary():
    with pytest.raises(uniflake.UniflakeError) as raised:
        uniflake.parse_id("x")
    again = pickle.loads(pickle.dumps(raised.value))
    assert (type(again), again.kind, str(again)) == (uniflake.InvalidInputError, "invalid_input", str(raised.value))


def test_a_layout_is_a_value():
    layout = uniflake.Layout("discord", epoch_ms=1_500_000_000_000)
    assert {layout, pickle.loads(pickle.dumps(layout)), copy.deepcopy(layout), uniflake.Layout(str(layout))} == {layout}
    assert layout != uniflake.Layout("discord")


def test_numpy_integers_are_ids():
    assert uniflake.decode(np.int64(2**62 + 1), "twitter").id == 2**62 + 1


def test_public_names_say_where_to_import_them():
    named = [getattr(uniflake, name) for name in uniflake.__all__]
    assert {value.__module__ for value in named if callable(value)} == {"uniflake"}


def test_a_cipher_does_not_show_its_key():
    assert "secret" not in repr(uniflake.IdCipher(b"secret-key-16-by"))
