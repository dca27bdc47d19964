//! Reads what AMQP cannot list, through the management API.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use nimbus_core::transport::TransportError;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use url::Url;

use crate::admin::{Binding, MARKER_ARGUMENT};
use crate::broker::{UNESCAPED_PASSWORD, has_unescaped_password};
use crate::failure::{refused, unavailable};
use crate::settings::Settings;
use crate::{address, names, tls};

/// What policies set for a queue, such as `message-ttl`.
pub(super) type Policy = Map<String, Value>;

/// One virtual host, as it is.
#[derive(Default)]
pub(super) struct Live {
    pub(super) bindings: BTreeSet<Binding>,
    /// The bindings that have arguments, and so were made by somebody else.
    pub(super) with_arguments: BTreeSet<Binding>,
    /// Our markers' values, by name.
    pub(super) markers: BTreeMap<String, String>,
    /// By queue.
    pub(super) policies: BTreeMap<String, Policy>,
}

#[derive(Deserialize)]
struct ListedBinding {
    source: String,
    destination: String,
    destination_type: String,
    routing_key: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    #[serde(default)]
    arguments: Value,
    #[serde(default)]
    effective_policy_definition: Value,
}

impl Live {
    /// `None` unless the settings name the API.
    pub(super) async fn read(settings: &Settings) -> Result<Option<Self>, TransportError> {
        let Some(url) = settings.management.clone() else {
            return Ok(None);
        };
        let settings = settings.clone();
        let read = tokio::task::spawn_blocking(move || Self::fetch(&Api::new(&url, &settings)?));
        read.await.map_err(unavailable)?.map(Some)
    }

    fn fetch(api: &Api) -> Result<Self, TransportError> {
        let mut live = Self::default();
        for listed in api.list::<ListedBinding>("bindings")? {
            let binding = Binding {
                source: listed.source,
                destination: listed.destination,
                to_queue: listed.destination_type == "queue",
                key: listed.routing_key,
            };
            if !listed.arguments.as_object().is_none_or(Map::is_empty) {
                live.with_arguments.insert(binding);
            } else if !binding.source.is_empty() {
                live.bindings.insert(binding);
            }
        }
        for Listed {
            name, arguments, ..
        } in api.list("exchanges")?
        {
            if let Some(value) = arguments[MARKER_ARGUMENT]
                .as_str()
                .filter(|_| names::is_ours(&name))
            {
                live.markers.insert(name, value.to_owned());
            }
        }
        for queue in api.list::<Listed>("queues")? {
            if let Value::Object(policy) = queue.effective_policy_definition {
                live.policies.insert(queue.name, policy);
            }
        }
        Ok(live)
    }

    pub(super) fn owner(&self, command: &str) -> Option<&String> {
        self.markers.get(&names::claim(command))
    }
}

struct Api {
    agent: ureq::Agent,
    /// Without the login.
    base: String,
    vhost: String,
    user: String,
    authorization: String,
}

impl Api {
    fn new(url: &str, settings: &Settings) -> Result<Self, TransportError> {
        let invalid = |why: &str| {
            refused(format!(
                "the URL of the management API is not valid: {why}. Write it as \
                 `http://HOST:15672` or `https://USER:PASSWORD@HOST:15671`"
            ))
        };
        if url
            .split_once("://")
            .is_some_and(|(_, rest)| has_unescaped_password(rest))
        {
            return Err(invalid(UNESCAPED_PASSWORD));
        }
        let url = Url::parse(url).map_err(|why| invalid(&why.to_string()))?;
        let mut config = ureq::Agent::config_builder()
            .timeout_global(Some(settings.timeout))
            .http_status_as_error(false)
            .max_redirects(0)
            // The broker is reached directly, and so is its API.
            .proxy(None);
        match url.scheme() {
            "http" => {}
            "https" => {
                let roots = settings.pems.roots().map_err(refused)?;
                let roots: Vec<_> = roots
                    .iter()
                    .map(|der| Certificate::from_der(der).to_owned())
                    .collect();
                let tls = TlsConfig::builder()
                    .root_certs(RootCerts::new_with_certs(&roots))
                    .unversioned_rustls_crypto_provider(tls::provider());
                config = config.tls_config(tls.build());
            }
            _ => return Err(invalid("its scheme is neither `http` nor `https`")),
        }
        let broker = &settings.broker()?.uri;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = &broker.authority.userinfo;
        let (user, password) = match url.username() {
            "" => (login.username.clone(), login.password.clone()),
            user => (decoded(user), decoded(url.password().unwrap_or_default())),
        };
        let path = url.path().trim_end_matches('/').trim_end_matches("/api");
        Ok(Self {
            agent: config.build().into(),
            base: url.origin().ascii_serialization() + path,
            vhost: broker.vhost.clone(),
            authorization: format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("{user}:{password}"))
            ),
            user,
        })
    }

    fn list<T: DeserializeOwned>(&self, what: &str) -> Result<Vec<T>, TransportError> {
        let Self {
            base, vhost, user, ..
        } = self;
        let url = format!(
            "{base}/api/{what}/{}?disable_stats=true",
            address::escape(vhost)
        );
        let request = self
            .agent
            .get(url)
            .header("Authorization", &self.authorization);
        let response = request.call().map_err(|error| {
            unavailable(format!(
                "cannot reach the management API at {base}: {error}"
            ))
        })?;
        match response.status().as_u16() {
            200 => {
                serde_json::from_reader(std::io::BufReader::new(response.into_body().into_reader()))
                    .map_err(|error| {
                        refused(format!(
                            "{base} does not answer as RabbitMQ's management API does: {error}"
                        ))
                    })
            }
            401 | 403 => Err(refused(format!(
                "the management API at {base} refused the user `{user}`. Check the password, and that \
                 the user has the tag `management` and permissions in the virtual host `{vhost}`"
            ))),
            status => Err(unavailable(format!(
                "the management API at {base} answered {status} when asked for the {what} of the virtual host `{vhost}`"
            ))),
        }
    }
}
