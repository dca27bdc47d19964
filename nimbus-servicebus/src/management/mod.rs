//! The management API, which creates, reads and deletes entities.

mod atom;

use std::sync::Arc;

pub(crate) use atom::{Description, Entity, Filter};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ureq::http::{Method, Request};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::failure::{Cause, Result, persist, unless};
use crate::settings::{self, Settings};

const PAGE: usize = 100;
/// A foreign subscription or rule may have any name.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#');

/// Takes Nimbus's names of entities, and tries again whenever Service Bus is busy.
#[derive(Clone)]
pub(crate) struct Management {
    pub(crate) settings: Arc<Settings>,
    agent: ureq::Agent,
}

/// A description to create, or to put in place of what exists.
#[derive(Clone, Copy)]
struct Put<'a> {
    description: &'a Description,
    replaces: bool,
}

impl Management {
    pub(crate) fn new(settings: &Arc<Settings>) -> Self {
        let roots = settings.roots.iter();
        let roots = roots.map(|der| Certificate::from_der(der).to_owned());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(settings::cryptography())
            .root_certs(RootCerts::from(roots));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(settings.patience()))
            .http_status_as_error(false)
            // The token goes to the namespace alone, and directly, as AMQP does.
            .proxy(None)
            .max_redirects(0);
        Self {
            settings: Arc::clone(settings),
            agent: config.build().into(),
        }
    }

    pub(crate) async fn tier(&self) -> Result<Option<String>> {
        let answer = self.read("$namespaceinfo", "").await?;
        Ok(answer
            .first()
            .and_then(|it| it.get("MessagingSKU"))
            .map(str::to_owned))
    }

    /// A missing queue or topic is not a 404, but an empty list.
    pub(crate) async fn get(&self, name: &str) -> Result<Option<Entity>> {
        let found = self.read(&self.settings.namespace.path(name), "").await?;
        Ok(found.into_iter().next())
    }

    pub(crate) async fn list(&self, name: &str) -> Result<Vec<Entity>> {
        let (path, mut all) = (self.settings.namespace.path(name), Vec::new());
        loop {
            let page = self
                .read(&path, &format!("&$skip={}&$top={PAGE}", all.len()))
                .await?;
            let is_last = page.len() < PAGE;
            all.extend(page);
            if is_last {
                return Ok(all);
            }
        }
    }

    /// Gives what is there afterwards, which is another's if that came first.
    pub(crate) async fn create(&self, name: &str, description: &Description) -> Result<Entity> {
        let path = self.settings.namespace.path(name);
        let put = Some(Put {
            description,
            replaces: false,
        });
        let attempt = || async {
            let found = match unless(
                Cause::Conflict,
                self.call(Method::PUT, &path, "", put).await,
            )? {
                Some(created) => created.into_iter().next(),
                // A 409 also means that an operation is under way, which may yet fail.
                None => self.get(name).await?,
            };
            found.ok_or_else(|| {
                Cause::Passing.because(format_args!("`{path}` is being changed by somebody else"))
            })
        };
        persist(self.settings.timeout, attempt).await
    }

    pub(crate) async fn replace(&self, name: &str, description: &Description) -> Result<()> {
        let put = Put {
            description,
            replaces: true,
        };
        self.write(Method::PUT, name, Some(put)).await
    }

    pub(crate) async fn delete(&self, name: &str) -> Result<()> {
        unless(
            Cause::NotFound,
            self.write(Method::DELETE, name, None).await,
        )
        .map(drop)
    }

    async fn read(&self, path: &str, query: &str) -> Result<Vec<Entity>> {
        let answer = persist(self.settings.timeout, || {
            self.call(Method::GET, path, query, None)
        });
        Ok(unless(Cause::NotFound, answer.await)?.unwrap_or_default())
    }

    async fn write(&self, method: Method, name: &str, put: Option<Put<'_>>) -> Result<()> {
        let path = self.settings.namespace.path(name);
        let attempt = || async {
            match self.call(method.clone(), &path, "", put).await {
                Err(failure) if failure.cause == Cause::Conflict => {
                    Err(Cause::Passing.because(failure))
                }
                outcome => outcome.map(drop),
            }
        };
        persist(self.settings.timeout, attempt).await
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        query: &str,
        put: Option<Put<'_>>,
    ) -> Result<Vec<Entity>> {
        let Settings {
            management,
            namespace,
            credential,
            ..
        } = &*self.settings;
        let doing = format!("{method} {management}/{path}");
        let token = credential.token(&namespace.uri("")).await?;
        let scheme = if token.is_entra { "Bearer " } else { "" };
        let authorization = format!("{scheme}{}", token.text);
        let path = utf8_percent_encode(path, ESCAPED);
        let mut request = Request::builder()
            .method(method)
            .uri(format!("{management}/{path}?api-version=2021-05{query}"))
            .header("Authorization", &authorization);
        if let Some(Put {
            description,
            replaces,
        }) = put
        {
            request = request.header("Content-Type", "application/atom+xml");
            if description.forwards() {
                request = request.header("ServiceBusSupplementaryAuthorization", &authorization);
            }
            if replaces {
                request = request.header("If-Match", "*");
            }
        }
        let request = request
            .body(())
            .map_err(|error| Cause::Refused.because(error).during(&doing))?;
        let (agent, body) = (self.agent.clone(), put.map(|it| it.description.to_xml()));
        let exchange = tokio::task::spawn_blocking(move || {
            let response = match body {
                Some(body) => agent.run(request.map(|()| body)),
                None => agent.run(request),
            }?;
            let status = response.status();
            response
                .into_body()
                .read_to_string()
                .map(|text| (status, text))
        });
        let (status, text) = match exchange.await {
            Ok(Ok(answer)) => answer,
            Ok(Err(error)) => return Err(Cause::Passing.because(error).during(doing)),
            Err(error) => return Err(Cause::Closed.because(error)),
        };
        let outcome = if status.is_success() {
            atom::entities(&text).map_err(|error| {
                Cause::Refused.because(format_args!(
                    "this is not Service Bus's management API: {error}"
                ))
            })
        } else {
            let cause = Cause::of_status(status.as_u16().into());
            let advice = match cause {
                Cause::Denied => {
                    " This takes the Manage right, or the role Azure Service Bus Data Owner"
                }
                _ => "",
            };
            Err(cause.because(format_args!("{status}. {}{advice}", atom::detail(&text))))
        };
        outcome.map_err(|failure| failure.during(doing))
    }
}
