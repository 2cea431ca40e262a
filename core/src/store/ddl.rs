//! The SQL tables. Their shape is part of the stored format.

use super::endpoint::{Endpoint, Engine};
use super::quoting::ansi_identifier;
use super::url::Scheme;
use crate::error::{Result, bail};

pub(super) const LACKS_A_RIGHT: &str =
    "grant that right, or have a DBA run what `uniflake store ddl` prints";

pub(super) const MYSQL_LEASES: &str = "\
CREATE TABLE IF NOT EXISTS uniflake_leases (
  layout VARCHAR(128) CHARACTER SET ascii NOT NULL,
  node BIGINT NOT NULL,
  until_ms BIGINT NOT NULL,
  marker VARCHAR(255) CHARACTER SET ascii,
  PRIMARY KEY (layout, node)
) ENGINE = InnoDB";

pub(super) const MYSQL_BLOCKS: &str = "\
CREATE TABLE IF NOT EXISTS leaf_alloc (
  biz_tag VARCHAR(128) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
  max_id BIGINT NOT NULL DEFAULT 1,
  step INT NOT NULL,
  description VARCHAR(256),
  update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP
) ENGINE = InnoDB";

pub(super) const POSTGRES_LEASES: &str = "\
CREATE TABLE IF NOT EXISTS uniflake_leases (
  layout VARCHAR(128) NOT NULL,
  node BIGINT NOT NULL,
  until_ms BIGINT NOT NULL,
  marker VARCHAR(255),
  PRIMARY KEY (layout, node)
)";

pub(super) const POSTGRES_BLOCKS: &str = "\
CREATE TABLE IF NOT EXISTS leaf_alloc (
  biz_tag VARCHAR(128) NOT NULL PRIMARY KEY,
  max_id BIGINT NOT NULL DEFAULT 1,
  step INT NOT NULL,
  description VARCHAR(256),
  update_time TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
)";

/// The URL's schemas, as a value for PostgreSQL's `search_path`.
pub(super) fn search_path(endpoint: &Endpoint) -> Option<String> {
    let names: Vec<_> =
        endpoint.postgres.search_path.iter().map(|name| ansi_identifier(name)).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// The statement that creates the first of the URL's schemas.
pub(super) fn create_schema(endpoint: &Endpoint) -> Option<String> {
    let name = endpoint.postgres.search_path.first()?;
    let name = if name == "$user" { &endpoint.user } else { name };
    Some(format!("CREATE SCHEMA IF NOT EXISTS {}", ansi_identifier(name)))
}

/// The statements that create the tables, for a DBA to run where the application may not.
/// `store` is `mysql`, `postgres` or a URL. The store must still be set up afterwards, by the
/// setting `pool` or by [`init_store`](crate::init_store).
pub fn store_ddl(store: &str) -> Result<String> {
    let store = store.trim();
    let scheme = store.split_once("://").or(store.split_once(':')).map_or(store, |parts| parts.0);
    let (leases, blocks) = match Scheme::parse(scheme).map(|scheme| scheme.engine) {
        Some(Engine::Mysql) => (MYSQL_LEASES, MYSQL_BLOCKS),
        Some(Engine::Postgres) => (POSTGRES_LEASES, POSTGRES_BLOCKS),
        Some(Engine::Redis) => {
            bail!(Config, "Redis has no tables; init_store is all that it needs")
        }
        Some(Engine::Kubernetes) => {
            bail!(Config, "Kubernetes has no tables; init_store is all that it needs")
        }
        None => {
            bail!(Config, "there are tables for mysql and for postgres; name one, or give its URL")
        }
    };
    let schema = Endpoint::parse(store).ok().and_then(|endpoint| {
        let (create, path) = (create_schema(&endpoint)?, search_path(&endpoint)?);
        Some(format!("-- The application needs USAGE.\n{create};\nSET search_path = {path};\n\n"))
    });
    let schema = schema.unwrap_or_default();
    Ok(format!(
        "{schema}-- For leased nodes. The application needs SELECT, INSERT and UPDATE.\n\
         {leases};\n\n\
         -- For counters of any mode, in the shape of Meituan's Leaf. The same rights.\n\
         {blocks};\n"
    ))
}
