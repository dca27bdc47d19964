//! What the user chose.

use std::time::Duration;

use nimbus_core::transport::TransportError;

use crate::broker::Broker;
use crate::failure::refused;
use crate::tls::Pems;

#[derive(Clone)]
pub(crate) struct Settings {
    /// A bad URL is reported at start-up, so that the constructor cannot fail.
    pub(crate) broker: Result<Broker, String>,
    pub(crate) management: Option<String>,
    pub(crate) pems: Pems,
    pub(crate) quorum: bool,
    pub(crate) verify_only: bool,
    pub(crate) timeout: Duration,
    pub(crate) check_every: Duration,
}

impl Settings {
    pub(crate) fn new(url: &str) -> Self {
        Self {
            broker: Broker::parse(url),
            management: None,
            pems: Pems::default(),
            quorum: false,
            verify_only: false,
            timeout: Duration::from_secs(30),
            check_every: Duration::from_secs(5),
        }
    }

    pub(crate) fn broker(&self) -> Result<&Broker, TransportError> {
        self.broker.as_ref().map_err(refused)
    }
}
