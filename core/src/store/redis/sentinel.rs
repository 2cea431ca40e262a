//! Asks Redis Sentinel where the primary is.

use std::time::Duration;

use redis::{RedisResult, cmd};

use super::link::Link;
use super::refused;
use crate::error::{error, quoted};
use crate::store::dial::DialError;
use crate::store::endpoint::{Address, Endpoint, Sentinel};
use crate::store::tls::Tls;

pub(super) fn find_primary(
    endpoint: &Endpoint,
    sentinel: &Sentinel,
    server: &Address,
    tls: Option<&Tls>,
    timeout: Duration,
) -> Result<Address, DialError> {
    let ask = || -> RedisResult<Option<(String, u16)>> {
        let mut link = Link::open(server, tls, timeout)?;
        link.log_in(&sentinel.user, sentinel.password.as_deref())?;
        let mut question = cmd("SENTINEL");
        question.arg("get-master-addr-by-name").arg(&sentinel.master);
        match link.query(&question) {
            // Sentinels often have the same password as their servers.
            Err(cause) if cause.code() == Some("NOAUTH") => {
                link.log_in(&endpoint.user, endpoint.password.as_deref())?;
                link.query(&question)
            }
            answer => answer,
        }
    };
    match ask() {
        Ok(Some((host, port))) => Ok(Address { host, port }),
        Ok(None) => {
            Err(error!(Store, "the Sentinel knows no master {}", quoted(&sentinel.master)).into())
        }
        Err(cause) if matches!(cause.code(), Some("NOAUTH" | "WRONGPASS")) => Err(error!(
            Store,
            "the Sentinel refused the login ({cause}); give its password as ?sentinel_password="
        )
        .into()),
        Err(cause) => Err(refused(cause)),
    }
}
