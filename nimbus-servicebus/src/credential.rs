//! Tokens: signed here with a shared access key, or fetched from Entra ID.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use nimbus_core::{BoxError, BoxFuture};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::hmac;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::failure::{Cause, Result};

const SIGNATURE_LIFE: Duration = Duration::from_secs(60 * 60);
/// How long everything waits for a new token although the old one is still good.
const SLOW_REFRESH: Duration = Duration::from_secs(10);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

pub(crate) type Fetch =
    dyn Fn() -> BoxFuture<'static, Result<(String, SystemTime), BoxError>> + Send + Sync;

#[derive(Clone)]
pub(crate) enum Credential {
    Key {
        policy: String,
        key: hmac::Key,
    },
    /// A token that the connection string holds ready.
    Signature(String),
    Entra(Arc<Fetch>, Arc<Mutex<Option<Token>>>),
}

#[derive(Clone)]
pub(crate) struct Token {
    pub(crate) text: String,
    pub(crate) is_entra: bool,
    /// Half way to its expiry.
    pub(crate) renew_at: Instant,
    expiry: SystemTime,
}

impl Credential {
    /// The key signs as the text that it is, although it looks like base64.
    pub(crate) fn key(policy: &str, key: &str) -> Self {
        Self::Key {
            policy: policy.to_owned(),
            key: hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()),
        }
    }

    pub(crate) async fn token(&self, resource: &str) -> Result<Token> {
        let signature = |text| Token {
            text,
            is_entra: false,
            renew_at: Instant::now() + SIGNATURE_LIFE / 2,
            expiry: SystemTime::now() + SIGNATURE_LIFE,
        };
        match self {
            Self::Key { policy, key } => {
                let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
                let expiry = (now + SIGNATURE_LIFE).as_secs();
                Ok(signature(sign(policy, key, resource, expiry)))
            }
            Self::Signature(text) => Ok(signature(text.clone())),
            Self::Entra(fetch, kept) => {
                let mut kept = kept.lock().await;
                if let Some(token) = kept.as_ref().filter(|it| it.renew_at > Instant::now()) {
                    return Ok(token.clone());
                }
                let (text, expiry) = refresh(&**fetch, kept.as_ref()).await?;
                let life = expiry.duration_since(SystemTime::now()).unwrap_or_default();
                let wait = (life / 2).clamp(Duration::from_millis(250), SIGNATURE_LIFE);
                let token = Token {
                    text,
                    is_entra: true,
                    renew_at: Instant::now() + wait,
                    expiry,
                };
                Ok(kept.insert(token).clone())
            }
        }
    }
}

/// While Entra ID fails or hangs, the old token serves for as long as it lasts.
async fn refresh(fetch: &Fetch, old: Option<&Token>) -> Result<(String, SystemTime)> {
    let failure =
        |why: BoxError| Cause::Passing.because(format_args!("no token came from Entra ID: {why}"));
    let Some(old) = old.filter(|old| old.expiry > SystemTime::now()) else {
        return fetch().await.map_err(failure);
    };
    let fetched = tokio::time::timeout(SLOW_REFRESH, fetch()).await;
    let fetched = fetched.unwrap_or_else(|elapsed| Err(elapsed.into()));
    Ok(fetched.map_err(failure).unwrap_or_else(|failure| {
        tracing::warn!(%failure, "going on with the old token");
        (old.text.clone(), old.expiry)
    }))
}

fn sign(policy: &str, key: &hmac::Key, resource: &str, expiry: u64) -> String {
    let escaped = |text| utf8_percent_encode(text, RESERVED);
    let resource = escaped(resource);
    let signed = hmac::sign(key, format!("{resource}\n{expiry}").as_bytes());
    let signed = BASE64_STANDARD.encode(signed);
    let (signed, policy) = (escaped(&signed), escaped(policy));
    format!("SharedAccessSignature sr={resource}&sig={signed}&se={expiry}&skn={policy}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_token_serves_until_its_expiry_while_entra_id_fails_or_hangs() {
        let fails: Arc<Fetch> = Arc::new(|| Box::pin(async { Err("down".into()) }));
        let hangs: Arc<Fetch> = Arc::new(|| Box::pin(std::future::pending()));
        let due = |fetch: &Arc<Fetch>, expiry| {
            let old = Token {
                text: "old".to_owned(),
                is_entra: true,
                renew_at: Instant::now(),
                expiry,
            };
            Credential::Entra(Arc::clone(fetch), Arc::new(Some(old).into()))
        };
        for fetch in [&fails, &hangs] {
            let credential = due(fetch, SystemTime::now() + SIGNATURE_LIFE);
            assert_eq!(credential.token("").await.unwrap().text, "old");
        }
        let expired = due(&fails, SystemTime::now()).token("").await.err();
        let why = expired.unwrap().to_string();
        assert_eq!(why, "no token came from Entra ID: down");
    }
}
