//! Certificates, for the broker and its management API alike.

use nimbus_core::__tooling::text::decode_text;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};

/// The contents of PEM files, as the user gave them.
#[derive(Clone, Default)]
pub(crate) struct Pems {
    pub(crate) authorities: Vec<Vec<u8>>,
    /// A certificate chain and its private key.
    pub(crate) identity: Option<(Vec<u8>, Vec<u8>)>,
}

impl Pems {
    /// The given authorities, or else the system's.
    pub(crate) fn roots(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        if self.authorities.is_empty() {
            return Ok(rustls_native_certs::load_native_certs().certs);
        }
        let each = self
            .authorities
            .iter()
            .map(|pem| certificates(pem, "certificate authority"));
        Ok(each.collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub(crate) fn client_config(&self) -> Result<ClientConfig, String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.roots()?);
        let builder = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(roots);
        let Some((chain, key)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_slice(&text(key))
            .map_err(|_| "the client key holds no unencrypted private key in PEM form")?;
        builder
            .with_client_auth_cert(certificates(chain, "client certificate")?, key)
            .map_err(|error| format!("the client certificate and key cannot be used: {error}"))
    }
}

/// Named outright: with two providers compiled in, rustls would panic rather than choose.
#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange; a program can install a provider that has it"
)]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    let installed = CryptoProvider::get_default().cloned();
    installed.unwrap_or_else(|| Arc::new(rustls::crypto::ring::default_provider()))
}

fn certificates(pem: &[u8], what: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(&text(pem)).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(format!("the {what} holds no certificate in PEM form")),
    }
}

/// Windows saves PEM with a byte order mark, or as UTF-16. Around its blocks may be any bytes.
fn text(pem: &[u8]) -> Vec<u8> {
    decode_text(pem).map_or_else(|_| pem.to_vec(), |text| text.as_bytes().to_vec())
}
