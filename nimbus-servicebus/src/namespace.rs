//! The connection string, and the addresses that follow from it.

use std::fmt;

use percent_encoding::percent_decode_str;
use url::Url;

use crate::credential::Credential;
use crate::names;

/// Where the namespace is.
#[derive(Clone, Debug)]
pub(crate) struct Namespace {
    /// As a URL spells it.
    pub(crate) host: String,
    port: Option<u16>,
    /// What the path of every entity starts with: nothing, or some segments and a slash.
    folder: String,
    /// Without TLS.
    pub(crate) is_emulator: bool,
}

/// The error never quotes the text, since any part of a malformed one may be the key.
pub(crate) fn parse(text: &str) -> Result<(Namespace, Option<Credential>), String> {
    let invalid = |why: &str| {
        format!(
            "the Service Bus connection string is not valid: {why}. Write it as \
             `Endpoint=sb://NAME.servicebus.windows.net/;SharedAccessKeyName=POLICY;SharedAccessKey=KEY`"
        )
    };
    let mut settings = Vec::new();
    for part in text.split(';').map(str::trim).filter(|it| !it.is_empty()) {
        settings.push(match part.split_once('=') {
            _ if settings.is_empty() && part.starts_with("sb://") => ("Endpoint", part),
            Some((name, value)) => (name.trim(), value.trim()),
            None => return Err(invalid("a part of it is not `NAME=VALUE`")),
        });
    }
    let get = |wanted: &str| {
        let mut named = settings.iter().rev();
        let found = named.find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.map(|&(_, value)| value).filter(|it| !it.is_empty())
    };

    let endpoint = get("Endpoint").ok_or_else(|| invalid("it has no `Endpoint`"))?;
    let url = Url::parse(endpoint).ok().filter(|url| {
        let is_bare = url.query().is_none() && url.fragment().is_none() && !endpoint.contains('@');
        url.scheme() == "sb" && is_bare
    });
    let is_host = |host: &&str| host.starts_with('[') || names::flaw(host).is_none();
    let Some((url, host)) = url
        .as_ref()
        .and_then(|url| Some((url, url.host_str().filter(is_host)?)))
    else {
        return Err(invalid("its `Endpoint` is not `sb://HOST/`"));
    };
    let folder = match url.path().trim_matches('/') {
        "" => String::new(),
        path if names::flaw(path).is_none() => format!("{path}/"),
        _ => return Err(invalid("the path of its `Endpoint` cannot start a name")),
    };
    if get("EntityPath").is_some() {
        return Err(invalid(
            "its `EntityPath` limits it to one entity, and Nimbus needs a policy of the namespace",
        ));
    }
    let is_emulator = get("UseDevelopmentEmulator")
        .map_or(Ok(false), |flag| flag.to_ascii_lowercase().parse())
        .map_err(|_| invalid("`UseDevelopmentEmulator` is neither `true` nor `false`"))?;
    let credential = match (get("SharedAccessKeyName"), get("SharedAccessKey")) {
        (Some(policy), Some(key)) => Some(Credential::key(policy, key)),
        (Some(_), None) => return Err(invalid("it has no `SharedAccessKey`")),
        (None, Some(_)) => return Err(invalid("it has no `SharedAccessKeyName`")),
        (None, None) => get("SharedAccessSignature").map(|it| Credential::Signature(it.into())),
    };
    let namespace = Namespace {
        host: host.to_ascii_lowercase(),
        port: url.port(),
        folder,
        is_emulator,
    };
    Ok((namespace, credential))
}

impl Namespace {
    pub(crate) fn amqp_port(&self) -> u16 {
        self.port
            .unwrap_or(if self.is_emulator { 5672 } else { 5671 })
    }

    pub(crate) fn management_origin(&self) -> String {
        let scheme = if self.is_emulator { "http" } else { "https" };
        format!("{scheme}://{self}")
    }

    /// The path of the entity that Nimbus calls `name`.
    pub(crate) fn path(&self, name: &str) -> String {
        format!("{}{name}", self.folder)
    }

    pub(crate) fn uri(&self, path: &str) -> String {
        format!("sb://{self}/{path}")
    }

    /// The path that an address leads to. Its host does not count: a sender may know the
    /// namespace by another name, and nothing in a message may send us elsewhere.
    pub(crate) fn path_at(&self, address: &str) -> Option<String> {
        let url = Url::parse(address.trim()).ok()?;
        let path = percent_decode_str(url.path().trim_matches('/')).decode_utf8_lossy();
        let path = match url.scheme() {
            "queue" | "topic" => self.path(&path),
            "sb" | "amqp" | "amqps" | "http" | "https" => path.into_owned(),
            _ => return None,
        };
        names::flaw(&path).is_none().then_some(path)
    }

    /// The name of the entity at an address. Service Bus may have changed its case.
    pub(crate) fn name_at(&self, address: &str) -> String {
        let path = self.path_at(address).unwrap_or_else(|| address.to_owned());
        match path.split_at_checked(self.folder.len()) {
            Some((folder, name)) if folder.eq_ignore_ascii_case(&self.folder) => name.to_owned(),
            _ => format!("/{path}"),
        }
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn namespace(text: &str) -> Namespace {
        parse(text).expect(text).0
    }

    #[test]
    fn tls_is_the_default_and_the_emulator_flag_keeps_the_stated_port() {
        for (text, port, origin) in [
            ("sb://Shop.invalid", 5671, "https://shop.invalid"),
            (
                " endpoint = sb://h.invalid/ ;TransportType=Amqp;\r\n",
                5671,
                "https://h.invalid",
            ),
            (
                "Endpoint=sb://[::1]:7;UseDevelopmentEmulator=True",
                7,
                "http://[::1]:7",
            ),
        ] {
            let found = namespace(text);
            assert_eq!(
                (found.amqp_port(), &*found.management_origin()),
                (port, origin)
            );
        }
    }

    #[test]
    fn a_bad_connection_string_is_explained_and_never_quoted() {
        for (text, cause) in [
            ("", "no `Endpoint`"),
            ("hunter2", "`NAME=VALUE`"),
            ("hunter2=", "no `Endpoint`"),
            ("Endpoint=hunter2", "`sb://HOST/`"),
            ("Endpoint=sb://me:hunter2@h/", "`sb://HOST/`"),
            ("Endpoint=sb://h,SharedAccessKey=hunter2", "`sb://HOST/`"),
            ("Endpoint=sb://h/SharedAccessKey=hunter2", "the path"),
            ("sb://h;SharedAccessKey=hunter2", "no `SharedAccessKeyName`"),
            ("sb://h;SharedAccessKeyName=hunter2", "no `SharedAccessKey`"),
            ("sb://h;EntityPath=hunter2", "one entity"),
            ("sb://h;UseDevelopmentEmulator=hunter2", "neither"),
        ] {
            let error = parse(text).err().expect(text);
            assert!(
                error.contains(cause) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }

    #[test]
    fn only_the_path_of_an_address_counts() {
        let staging = namespace("sb://h.invalid/Staging/");
        for (address, path) in [
            ("sb://other.invalid/a/b?autodelete=300", Some("a/b")),
            ("queue:faults", Some("Staging/faults")),
            ("sb://h.invalid/", None),
            ("sb://h.invalid/q/$management", None),
            ("rabbitmq://h.invalid/q", None),
            ("q", None),
        ] {
            assert_eq!(staging.path_at(address).as_deref(), path, "{address}");
        }
        assert_eq!(staging.name_at("https://h.invalid/staging/q"), "q");
        assert_eq!(staging.name_at("sb://h.invalid/q"), "/q");
    }
}
