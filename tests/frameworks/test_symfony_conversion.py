"""A table with an automatic key moves to snowflakes, while the old entity goes on inserting."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise

import pytest
from php_apps import Doctrine, Symfony, is_leased, open_store, parameters

from support import COMMAND, clean_env, run, wait_until

TRAIT = "use \\Uniflake\\Doctrine\\HasSnowflakeId;"
OLD_KEY = """#[ORM\\Id, ORM\\Column, ORM\\GeneratedValue(strategy: '%s')] private ?int $id = null;
    public function getId(): ?int { return $this->id; }"""
SCHEMA = """$tool = new ORM\\Tools\\SchemaTool($entities());
    $classes = $entities()->getMetadataFactory()->getAllMetadata();"""
CLIENT = """for ($ids = []; !file_exists('stop'); usleep(1000)) {
    $batch = array_map(fn () => new Customer('%s'), range(1, 3));
    array_map($entities()->persist(...), $batch);
    $entities()->flush();
    $entities()->clear();
    array_push($ids, ...array_map(fn ($customer) => (int) $customer->getId(), $batch));
} return $ids;"""


def convert(app, database):
    if type(app) is Symfony:
        sql = app.console("uniflake:convert", "Customer")
    else:
        sql = run(COMMAND, "convert", "Customer", "--store", database.url, env=clean_env())
    code = "\n".join(line for line in sql.splitlines() if not line.startswith("--"))
    with closing(database.connect()) as session, session.cursor() as cursor:
        for statement in [sql] if database.name == "postgres" else filter(str.strip, f"{code}\n".split(";\n")):
            cursor.execute(statement)


@pytest.mark.parametrize(
    ("engine", "strategy", "is_converted", "framework"),
    [
        ("mysql", "IDENTITY", True, Symfony),
        ("mysql", "IDENTITY", True, Doctrine),
        ("postgres", "IDENTITY", True, Symfony),
        ("postgres", "SEQUENCE", True, Doctrine),
        ("postgres", "SEQUENCE", False, Symfony),
    ],
)
def test_old_and_new_entities_share_a_table(request, engine, strategy, is_converted, framework):
    database = request.getfixturevalue(engine)
    open_store(database)
    with Doctrine() as old, framework() as new:
        entity = old.root / "src/Entity/Customer.php"
        entity.write_text(entity.read_text().replace(TRAIT, OLD_KEY % strategy))
        new.install_library()
        for app in (old, new):
            app.connect(**parameters(database))
        old.migrate()
        first = old.insert()

        if not is_converted:
            new.console("doctrine:schema:update", "--force")
        else:
            if strategy == "SEQUENCE":
                database.query("ALTER TABLE customer ALTER id SET DEFAULT nextval('customer_id_seq')")
            convert(new, database)
            database.query("INSERT INTO Customer (name) VALUES ('by hand')")
        changes, creation = new.evaluate(
            f"{SCHEMA} return [$tool->getUpdateSchemaSql($classes), $tool->getCreateSchemaSql($classes)];"
        )
        assert changes == [] and not re.search("BIGINT DEFAULT (?!NULL)", str(creation))
        # Doctrine's migrations also compare the other way, for down().
        assert (
            new.evaluate(f"""{SCHEMA} $live = ($connection = $entities()->getConnection())->createSchemaManager();
            $mapped = $tool->getSchemaFromMetadata($classes);
            $down = $live->createComparator()->compareSchemas($mapped, $live->introspectSchema());
            $statements = $connection->getDatabasePlatform()->getAlterSchemaSQL($down);
            return array_values(array_diff($statements, ['CREATE SCHEMA public']));""")
            == []
        )

        def count(name):
            return database.query("SELECT count(*) FROM Customer WHERE name = %s", name)[0][0]

        with ThreadPoolExecutor() as pool:
            apps = {"old": old, "new": new}
            clients = {name: pool.submit(app.evaluate, CLIENT % name) for name, app in apps.items()}
            try:
                wait_until(lambda: any(it.done() for it in clients.values()) or min(map(count, apps)) >= 300, 120)
            finally:
                for app in apps.values():
                    (app.root / "stop").touch()
        told = {name: client.result() for name, client in clients.items()}

    for name, ids in told.items():
        assert [id for (id,) in database.query("SELECT id FROM Customer WHERE name = %s ORDER BY id", name)] == ids
        assert ids[0] > first
    assert is_leased(told["new"][0], database)
    if engine == "mysql":
        assert min(later - earlier for earlier, later in pairwise(told["new"])) >= 64
        assert told["old"][-1] > told["new"][0]
