//! TLS for the three databases: whom to trust, and what to check.
//!
//! The configuration carries its own provider of cryptography, so the host stays free to install
//! one for the process.

use std::io;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use super::endpoint::{Endpoint, TlsCheck};
use crate::error::{Error, Result, bail, error, quoted};

/// The host's provider if it has installed one.
fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with cc alone")]
    let ring = || Arc::new(crypto::ring::default_provider());
    CryptoProvider::get_default().cloned().unwrap_or_else(ring)
}

fn read(option: &str, path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path)
        .map_err(|cause| error!(Config, "cannot read {option} {}: {cause}", path.display()))
}

fn in_pem(text: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(text).flatten().collect()
}

/// The certificates in a PEM file, or the one in a DER file.
fn certificates(option: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    const DER_SEQUENCE: u8 = 0x30;
    let bytes = read(option, path)?;
    let found = in_pem(&bytes);
    match (found.is_empty(), bytes.first()) {
        (false, _) => Ok(found),
        (true, Some(&DER_SEQUENCE)) => Ok(vec![bytes.into()]),
        (true, _) => bail!(Config, "{option} {} holds no certificate", path.display()),
    }
}

/// How to make TLS connections as one URL asks.
pub(super) type Tls = Arc<ClientConfig>;

/// A certificate for `alias` is as good as one for the host that is dialled. Redis announces its
/// other nodes by IP address, while their certificates usually have the URL's name.
pub(super) fn configure(endpoint: &Endpoint, alias: Option<&str>) -> Result<Tls> {
    let (options, provider) = (&endpoint.tls, provider());
    let listed = match (&options.ca_file, &options.ca_pem) {
        _ if options.check == TlsCheck::Nothing => Some(Vec::new()),
        (Some(path), _) => Some(certificates("sslrootcert", path)?),
        (None, Some(pem)) => Some(in_pem(pem.as_bytes())),
        (None, None) => None,
    };
    let mut roots = RootCertStore::empty();
    let of_system = || rustls_native_certs::load_native_certs().certs;
    roots.add_parsable_certificates(listed.clone().unwrap_or_else(of_system));
    let verifier = Verifier {
        check: options.check,
        roots,
        listed: listed.unwrap_or_default(),
        alias: alias.and_then(|alias| server_name(alias).ok()),
        needs_signature: options.check != TlsCheck::Nothing
            || endpoint.postgres.needs_channel_binding,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|cause| error!(Config, "cannot set up TLS: {cause}"))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some((chain, path)) = &options.identity else {
        return Ok(builder.with_no_client_auth().into());
    };
    let key = PrivateKeyDer::from_pem_slice(&read("sslkey", path)?)
        .map_err(|_| error!(Config, "sslkey {} holds no unencrypted PEM key", path.display()))?;
    let config = builder.with_client_auth_cert(certificates("sslcert", chain)?, key);
    config.map(Arc::new).map_err(|cause| error!(Config, "cannot use sslcert with sslkey: {cause}"))
}

pub(super) fn server_name(host: &str) -> Result<ServerName<'static>> {
    ServerName::try_from(host.to_owned())
        .map_err(|_| error!(Config, "{} is not a host name that TLS can check", quoted(host)))
}

/// If TLS itself is the cause of a failure, says which option would mend it.
pub(super) fn refusal(cause: &(dyn std::error::Error + 'static)) -> Option<Error> {
    // This is how the `redis` crate holds a cause.
    if let Some(shared) = cause.downcast_ref::<Arc<dyn std::error::Error + Send + Sync>>() {
        return refusal(&**shared);
    }
    let Some(cause) = cause.downcast_ref::<rustls::Error>() else {
        return match cause.downcast_ref::<io::Error>() {
            Some(cause) => refusal(cause.get_ref()?),
            None => refusal(cause.source()?),
        };
    };
    Some(match cause {
        rustls::Error::InvalidCertificate(
            CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
        ) => error!(
            Store,
            "{cause}; connect by a name that the certificate has, or add ssl_check_hostname=false \
             beside sslrootcert to trust every certificate of that authority"
        ),
        rustls::Error::InvalidCertificate(fault) if is_out_of_date(fault) => {
            error!(
                Store,
                "{cause}; renew the server's certificate, or correct this machine's clock"
            )
        }
        rustls::Error::InvalidCertificate(_) => error!(
            Store,
            "{cause}; give the file of the authority that signed the server's certificate as \
             sslrootcert=/path/ca.pem, or turn checking off with sslmode=no-verify"
        ),
        _ => error!(Store, "TLS failed: {cause}"),
    })
}

fn is_out_of_date(fault: &CertificateError) -> bool {
    use CertificateError::{Expired, ExpiredContext, NotValidYet, NotValidYetContext};
    matches!(fault, Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. })
}

/// libpq and PHP fall back on the subject's common name, which rustls does not read.
fn has_common_name(certificate: &CertificateDer<'_>, host: &ServerName<'_>) -> bool {
    const COMMON_NAME: [u8; 5] = [0x06, 0x03, 0x55, 0x04, 0x03];
    let (host, mut parsed) = (host.to_str(), RootCertStore::empty());
    // After the attribute's identifier come its type of text, its length, and the name.
    let is_it = |part: &[u8]| {
        part.starts_with(&COMMON_NAME)
            && usize::from(part[6]) == host.len()
            && part[7..].eq_ignore_ascii_case(host.as_bytes())
    };
    parsed.add(certificate.clone()).is_ok()
        && parsed.roots[0].subject.windows(7 + host.len()).any(is_it)
}

/// Whether the certificate lists names of the host's kind: DNS names, or IP addresses. If it does,
/// libpq and OpenSSL ignore its common name, so we must not trust that either.
fn has_names_of_its_kind(presented: &[String], host: &ServerName<'_>) -> bool {
    let kind = if matches!(host, ServerName::DnsName(_)) { "DnsName" } else { "IpAddress" };
    presented.iter().any(|name| name.starts_with(kind))
}

#[derive(Debug)]
struct Verifier {
    check: TlsCheck,
    roots: RootCertStore,
    /// The certificates in `sslrootcert`, one of which may be the server's own.
    listed: Vec<CertificateDer<'static>>,
    alias: Option<ServerName<'static>>,
    /// False if nothing rests on the server having the key of its certificate. An old X.509
    /// version 1 certificate, which rustls cannot read, then does no harm.
    needs_signature: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        use CertificateError::NotValidForNameContext;
        use rustls::Error::InvalidCertificate;

        if self.check == TlsCheck::Nothing {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let is_listed = self.listed.iter().any(|listed| listed[..] == certificate[..]);
        let (roots, algorithms) = (&self.roots, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            roots,
            intermediates,
            now,
            algorithms,
        ) {
            // The user trusts this very certificate, whoever signed it. rustls checks the dates
            // first, so any other fault means that they are good.
            Err(InvalidCertificate(fault)) if is_listed && !is_out_of_date(&fault) => {}
            result => result?,
        }
        let is_alias = |alias| verify_server_name(&parsed, alias).is_ok();
        if self.check == TlsCheck::Authority || self.alias.as_ref().is_some_and(is_alias) {
            return Ok(ServerCertVerified::assertion());
        }
        let is_lenient = self.check == TlsCheck::NameIfAny;
        let is_excused = |names: &[String]| match names {
            [] => is_listed || is_lenient,
            _ => {
                is_lenient
                    && !has_names_of_its_kind(names, host)
                    && has_common_name(certificate, host)
            }
        };
        match verify_server_name(&parsed, host) {
            Err(InvalidCertificate(NotValidForNameContext { presented, .. }))
                if is_excused(&presented) => {}
            result => result?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.needs_signature {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if !self.needs_signature {
            return Ok(HandshakeSignatureValid::assertion());
        }
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
