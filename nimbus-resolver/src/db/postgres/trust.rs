//! Which servers a URL trusts, by libpq's rules.

use std::sync::Arc;

use nimbus_core::__tooling::text::decode_text;
use nimbus_core::Result;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use url::Url;

use super::connect::setting;

pub(super) enum Trust {
    /// Any server, or one that the system's roots vouch for. The driver can check that.
    Driver(PgSslMode),
    /// Only a server that `roots`, the value of `sslrootcert`, vouches for.
    Roots { mode: PgSslMode, roots: String },
}

impl Trust {
    pub(super) fn of(url: &Url) -> Result<Self, String> {
        // The driver takes a misspelt variable for `prefer`.
        let mode = setting(url, "sslmode").map(|mode| mode.parse::<PgSslMode>());
        let mode = (mode.transpose())
            .map_err(|error| format!("cannot be used with this PGSSLMODE ({error})"))?;
        let roots = setting(url, "sslrootcert");
        if roots.as_deref() == Some("system") {
            return match mode {
                None | Some(PgSslMode::VerifyFull) => Ok(Self::Driver(PgSslMode::VerifyFull)),
                Some(_) => Err("has sslrootcert=system, which needs sslmode=verify-full: \
                     anyone can get a certificate that the system trusts, for a name of their own"
                    .to_owned()),
            };
        }
        let mode = mode.unwrap_or_default();
        let roots = match mode {
            PgSslMode::Disable | PgSslMode::Allow => None,
            PgSslMode::Prefer => roots,
            _ => roots.or_else(default_roots),
        };
        Ok(roots.map_or(Self::Driver(mode), |roots| Self::Roots { mode, roots }))
    }
}

fn default_roots() -> Option<String> {
    let file = std::env::home_dir()?.join(".postgresql/root.crt");
    file.exists().then(|| file.display().to_string())
}

/// The driver would take `system` for the name of a file.
pub(super) fn without_own_roots(options: PgConnectOptions, mode: PgSslMode) -> PgConnectOptions {
    options.ssl_mode(mode).ssl_root_cert_from_pem(Vec::new())
}

/// A client that trusts `roots` alone, and shows the URL's own certificate if it has one.
pub(super) fn client(url: &Url, mode: PgSslMode, roots: &str) -> Result<ClientConfig> {
    #[allow(deprecated, reason = "it is the provider that sqlx compiles in")]
    let provider = Arc::new(crypto::ring::default_provider());
    let listed = certificates("sslrootcert", roots)?;
    let mut anchors = RootCertStore::empty();
    for certificate in &listed {
        (anchors.add(certificate.clone()))
            .map_err(|error| format!("sslrootcert has a certificate that is unusable: {error}"))?;
    }
    let verifier = Verifier {
        listed,
        anchors,
        checks_name: matches!(mode, PgSslMode::VerifyFull),
        algorithms: provider.signature_verification_algorithms,
    };
    let client = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    match (setting(url, "sslcert"), setting(url, "sslkey")) {
        (None, None) => Ok(client.with_no_client_auth()),
        (Some(chain), Some(key)) => {
            let key = PrivateKeyDer::from_pem_slice(&pem("sslkey", &key)?)
                .map_err(|_| "sslkey holds no unencrypted key in PEM form")?;
            Ok(client.with_client_auth_cert(certificates("sslcert", &chain)?, key)?)
        }
        _ => Err("sslcert and sslkey must be given together".into()),
    }
}

fn certificates(option: &str, value: &str) -> Result<Vec<CertificateDer<'static>>> {
    let text = pem(option, value)?;
    match CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(format!("{option} must hold certificates in PEM form").into()),
    }
}

/// Like the driver, this takes the text itself in place of a file's name.
fn pem(option: &str, value: &str) -> Result<Vec<u8>> {
    if value.contains("-----BEGIN") {
        return Ok(value.trim().into());
    }
    let read = || -> Result<_> { Ok(decode_text(&std::fs::read(value)?)?.trim().into()) };
    read().map_err(|error| format!("cannot read {option} {value:?}: {error}").into())
}

#[derive(Debug)]
struct Verifier {
    listed: Vec<CertificateDer<'static>>,
    anchors: RootCertStore,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let parsed = ParsedCertificate::try_from(shown)?;
        let (anchors, all) = (&self.anchors, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(&parsed, anchors, intermediates, now, all) {
            // `openssl req -x509` marks a self-signed certificate as an authority, which rustls
            // refuses from a server, after it has checked the dates. libpq takes one that is listed.
            Err(Error::InvalidCertificate(CertificateError::Other(_))) => {
                if !self.listed.contains(shown) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
            }
            checked => checked?,
        }
        if self.checks_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
