//! The SQL tables. Their shape is part of the stored format.

use super::endpoint::Engine;
use crate::error::{Result, bail};

/// The `layout` of the marker's row.
pub(super) const MARKER_ROW: &str = "marker";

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

/// The statements that create the tables, for a DBA to run where the application may not.
/// `store` is `mysql`, `postgres` or a URL. [`init_store`](crate::init_store) is still needed.
pub fn store_ddl(store: &str) -> Result<String> {
    let (leases, blocks) = match store.trim().split(':').next().and_then(Engine::from_scheme) {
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
    Ok(format!(
        "-- For leased nodes. The application needs SELECT, INSERT and UPDATE. Run init_store next.\n\
         {leases};\n\n\
         -- For block counters, in the shape of Meituan's Leaf. The same rights.\n\
         {blocks};\n"
    ))
}
