//! What the user chose, and what follows from it before anything is connected.

use std::sync::Arc;
use std::time::Duration;

use nimbus_core::__tooling::text::decode_text;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::Url;

use crate::credential::Credential;
use crate::failure::{Cause, Result};
use crate::namespace::{self, Namespace};

/// What Service Bus allows a queue's locks to last.
pub(crate) const SHORTEST_LOCK: Duration = Duration::from_secs(5);
const LONGEST_LOCK: Duration = Duration::from_secs(5 * 60);

pub(crate) struct Options {
    pub(crate) namespace: Result<Namespace, String>,
    pub(crate) credential: Option<Credential>,
    pub(crate) management: Option<String>,
    pub(crate) authorities: Vec<Vec<u8>>,
    pub(crate) timeout: Duration,
    pub(crate) lock_duration: Duration,
    pub(crate) verify_only: bool,
}

/// Options that have been found usable.
pub(crate) struct Settings {
    pub(crate) namespace: Namespace,
    pub(crate) credential: Credential,
    /// The scheme, host and port of the management API.
    pub(crate) management: String,
    pub(crate) roots: Vec<CertificateDer<'static>>,
    pub(crate) timeout: Duration,
    pub(crate) lock_duration: Duration,
    pub(crate) verify_only: bool,
}

impl Options {
    pub(crate) fn new(connection_string: &str) -> Self {
        let (namespace, credential) = match namespace::parse(connection_string) {
            Ok((namespace, credential)) => (Ok(namespace), credential),
            Err(why) => (Err(why), None),
        };
        Self {
            namespace,
            credential,
            management: None,
            authorities: Vec::new(),
            timeout: Duration::from_secs(60),
            lock_duration: Duration::from_secs(30),
            verify_only: false,
        }
    }

    pub(crate) fn settle(&self) -> Result<Arc<Settings>> {
        let refused = |why: &str| Cause::Refused.because(why);
        let namespace = self.namespace.clone().map_err(|why| refused(&why))?;
        let credential = self.credential.clone().ok_or_else(|| {
            refused(
                "the Service Bus connection string has no `SharedAccessKey`. Add one with its \
                 `SharedAccessKeyName`, or give a token with `.entra_id(..)` or `--entra-token`",
            )
        })?;
        if !(SHORTEST_LOCK..=LONGEST_LOCK).contains(&self.lock_duration) {
            return Err(refused(
                "the lock duration must be from 5 seconds to 5 minutes, as Service Bus demands",
            ));
        }
        let management = match self.management.as_deref().map(Url::parse) {
            None => namespace.management_origin(),
            Some(Ok(url))
                if url.scheme() == "https" || (url.scheme() == "http" && namespace.is_emulator) =>
            {
                url.origin().ascii_serialization()
            }
            Some(_) => {
                return Err(refused(
                    "the URL of the management API must be `https://HOST:PORT`, or with \
                     `UseDevelopmentEmulator=true` also `http://HOST:PORT`",
                ));
            }
        };
        let mut roots = Vec::new();
        for pem in &self.authorities {
            // Windows saves PEM with a byte order mark, or as UTF-16.
            let text = decode_text(pem);
            let pem = text.as_ref().map_or(&pem[..], |text| text.as_bytes());
            match CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>() {
                Ok(found) if !found.is_empty() => roots.extend(found),
                _ => {
                    return Err(refused(
                        "the certificate authority holds no certificate in PEM form",
                    ));
                }
            }
        }
        if roots.is_empty() && management.starts_with("https") {
            roots = rustls_native_certs::load_native_certs().certs;
        }
        Ok(Arc::new(Settings {
            namespace,
            credential,
            management,
            roots,
            // So that a deadline can always be computed.
            timeout: self.timeout.min(Duration::from_secs(365 * 24 * 60 * 60)),
            lock_duration: Duration::from_secs(self.lock_duration.as_secs()),
            verify_only: self.verify_only,
        }))
    }
}

impl Settings {
    /// How long one try may take, so that another fits into the timeout.
    pub(crate) fn patience(&self) -> Duration {
        (self.timeout / 3).min(Duration::from_secs(60))
    }
}

/// The program's own choice, if it made one. rustls would panic on finding two compiled in.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange")]
pub(crate) fn cryptography() -> Arc<CryptoProvider> {
    match CryptoProvider::get_default() {
        Some(installed) => Arc::clone(installed),
        None => rustls::crypto::ring::default_provider().into(),
    }
}
