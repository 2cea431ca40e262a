"""The PHP package's fake IDs, exception classes, named parameters, and decoding without the library."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

import uniflake
from support import PACKAGES, run
from support.php import php_site
from support.php_suite import on_path

FAKE_TIME = "2026-01-01T00:00:00Z"
POD = {"KUBERNETES_SERVICE_HOST": "10.0.0.1", "UNIFLAKE_STATE_DIR": "/dev/null/state", "UNIFLAKE_NODE": ""}


def fake(sequence, time=FAKE_TIME):
    return uniflake.compose(time, 0, sequence, "twitter")


def test_fake_ids_reach_generators_and_counters_and_follow_a_clock(script):
    source = """use Uniflake\\Testing\\FakeIds;
FakeIds::start();
$drawn = [Uniflake::nextId(), (new \\Uniflake\\IdGenerator())->nextId(), ...Uniflake::nextIds(2),
    (new \\Uniflake\\IdCounter(null, 'orders'))->nextId()];
FakeIds::start(new class { function now() { return new DateTimeImmutable('2030-05-01T12:00:00.250Z'); } });
array_push($drawn, Uniflake::nextId(), (new \\Uniflake\\DailyCounter(null, 'orders'))->nextString());
FakeIds::stop();
$drawn[] = Uniflake::nextId();
FakeIds::stop();
FakeIds::stop();
try { Uniflake::nextId(); } catch (\\Uniflake\\UniflakeException) { echo json_encode($drawn); }"""
    *drawn, daily, last = json.loads(script("php", source, **POD))
    assert drawn == [*map(fake, range(1, 5)), 1, fake(1, "2030-05-01T12:00:00.250Z")]
    assert daily.startswith("300501-00001-") and last == fake(5)


def test_an_open_generator_does_not_shift_the_fake_ids(script):
    source = """$real = new \\Uniflake\\IdGenerator(node: 617); $real->nextId();
\\Uniflake\\Testing\\FakeIds::start(); echo Uniflake::nextId(), ' ', $real->nextId();"""
    assert script("php", source) == f"{fake(1)} {fake(2)}"


@pytest.mark.parametrize("mode", ["preload", "true"])
def test_a_fake_ends_with_its_request(mode):
    with php_site() as site:
        site.page(
            "fake.php",
            "\\Uniflake\\Testing\\FakeIds::start(fn () => date_create('2026-01-01Z')); echo Uniflake::nextId();",
        )
        site.page("real.php", "echo Uniflake::nextId();")
        with site.served(mode, workers=1):
            assert site.get("/fake.php", 2) == [str(fake(1))] * 2
            assert uniflake.decode(site.get("/real.php")[0]).unix_ms > uniflake.decode(fake(1)).unix_ms


def test_the_phpunit_trait_ends_with_the_test_even_if_it_throws(tmp_path, env):
    (tmp_path / "IdsTest.php").write_text(f"""<?php require '{PACKAGES}/php/autoload.php'; use Uniflake\\Uniflake;
class IdsTest extends PHPUnit\\Framework\\TestCase {{
    use \\Uniflake\\Testing\\FakesIds;
    function testThrows() {{
        $this->fakeIds();
        $this->fakeIds();
        $this->expectExceptionMessage('{fake(1)}');
        throw new Exception((string) Uniflake::nextId());
    }}
    function testReal() {{
        $this->assertEqualsWithDelta(time(), Uniflake::decode(Uniflake::nextId())->unixMs / 1000, 60);
    }}
    function testClock() {{
        $this->fakeIds(clock: fn () => new DateTime('2030-05-01Z'));
        $this->assertSame({fake(1, "2030-05-01T00:00:00Z")}, Uniflake::nextId());
    }}
    function testMock() {{
        $generator = $this->createConfiguredStub(\\Uniflake\\IdGeneratorInterface::class, ['nextId' => 7]);
        $this->assertSame(7, $generator->nextId());
    }}
}}""")
    assert "OK (4 tests" in run("phpunit", "IdsTest.php", cwd=tmp_path, env=on_path(env))


def test_each_kind_has_its_class(script):
    source = """foreach (range(1, 8) as $code) {
    $error = \\Uniflake\\Internal\\Native::error($code);
    $classes[$error->kind] = $error instanceof \\Uniflake\\UniflakeException ? $error::class : null;
}
try { Uniflake::parseId('x'); } catch (\\Uniflake\\InvalidInputException) { echo json_encode($classes); }"""
    kinds = ["invalid_input", "config", "clock", "state", "node_conflict", "store", "exhausted", "internal"]
    expected = {kind: f"Uniflake\\{kind.title().replace('_', '')}Exception" for kind in kinds}
    assert json.loads(script("php", source)) == expected


def test_settings_are_parameters_and_keep_their_other_forms(script):
    source = """use Uniflake\\IdGenerator;
echo json_encode([
    array_column((new ReflectionMethod(IdGenerator::class, '__construct'))->getParameters(), 'name'),
    array_map(fn ($generator) => $generator->status()['maxLeadMs'], [
        new IdGenerator(['maxLeadMs' => 5], maxLeadMs: 70), new IdGenerator(['maxLeadMs' => 5], max_lead_ms: 70),
        new IdGenerator(['max_lead_ms' => 70]),
    ]),
]);"""
    names, leads = json.loads(script("php", source))
    assert {"layout", "node", "stateDir", "maxLeadMs", "strict", "config"} <= set(names) and leads == [70] * 3


LAYOUTS = [
    *("twitter", "discord", "sonyflake", "js53", "tsid"),
    "epoch=2025-01-01,tick=10ms,time:39,region:4,sequence:9,@shard:6,host:6",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_kept_shifts_agree_with_the_core(script, layout):
    def attempt(call, *arguments):
        try:
            return call(*arguments, layout)
        except uniflake.UniflakeError as error:
            return error.kind

    def parts(id, layout):
        it = uniflake.decode(id, layout)
        return [str(id), it.unix_ms, it.unix_ms, it.node, it.sequence, dict(it.fields)]

    def bounds(unix_ms, layout):
        time = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=unix_ms)
        return [str(uniflake.min_id_at(time, layout)), str(uniflake.max_id_at(time, layout))]

    known, rng = uniflake.Layout(layout), random.Random(layout)
    ids = [
        0,
        2457599999,
        2457600000,
        29700859247,
        29700859248,
        *(2**bits + step for bits in (53, 63) for step in (-1, 0)),
        2**64 - 1,
    ]
    ids += [rng.getrandbits(known.bits) for _ in range(200)]
    times = [edge + step for edge in (known.epoch_ms, known.last_unix_ms) for step in (-1, 0, 1)]
    times += [rng.randrange(known.epoch_ms, known.last_unix_ms) for _ in range(200)]
    source = f"""$each = fn ($values, $call) => array_map(function ($value) use ($call) {{
    try {{ return $call($value); }} catch (\\Uniflake\\UniflakeException $error) {{ return $error->kind; }}
}}, $values);
echo json_encode([$each({json.dumps([*map(str, ids)])}, function ($id) {{
    $it = Uniflake::decode($id, '{layout}');
    return [json_decode(json_encode($it))->id, $it->unixMs, (int) $it->time->format('Uv'), $it->node, $it->sequence,
        $it->fields];
}}), $each({times}, function ($ms) {{
    $time = new DateTimeImmutable(sprintf('@%d.%03d', intdiv($ms, 1000), $ms % 1000));
    return [(string) Uniflake::minIdAt($time, '{layout}'), (string) Uniflake::maxIdAt($time, '{layout}')];
}})]);"""
    expected = [[attempt(parts, id) for id in ids], [attempt(bounds, time) for time in times]]
    assert json.loads(script("php", source)) == expected


def test_decode_follows_each_change_of_the_default_layout(script):
    source = """$show = fn () => print(Uniflake::decode(1 << 40)->unixMs . ' ');
$show();
putenv('UNIFLAKE_LAYOUT=tsid'); $show();
$_ENV['UNIFLAKE_LAYOUT'] = 'discord'; $show();
Uniflake::nextId(); $show();
Uniflake::configure(layout: 'js53'); $show();
\\Uniflake\\Internal\\Defaults::defer(['layout' => 'sonyflake']); $show();
Uniflake::nextId(); $show();"""
    layouts = ["twitter", "tsid", "discord", "discord", "js53", "sonyflake", "sonyflake"]
    assert script("php", source).split() == [str(uniflake.decode(1 << 40, layout).unix_ms) for layout in layouts]
