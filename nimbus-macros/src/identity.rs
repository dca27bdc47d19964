//! A contract's names on the wire.

use proc_macro2::Ident;
use syn::ext::IdentExt;

use crate::options::Entry;
use crate::package;

/// A broker allows 255 bytes, and the names that are derived from a topic are longer than it.
const LONGEST_TOPIC: usize = 220;
const URN_PREFIX: &str = "urn:message:";

/// The options that name a contract.
#[derive(Default)]
pub(crate) struct Naming {
    namespace: Option<String>,
    name: Option<String>,
    urn: Option<String>,
    topic: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Identity {
    pub(crate) name: String,
    /// `Namespace:Name`. Peers name a fault after it, whatever the URN and the topic are.
    pub(crate) full_name: String,
    pub(crate) urn: String,
    pub(crate) topic: String,
}

impl Naming {
    /// Reads `namespace`, `name`, `urn` or `topic`.
    pub(crate) fn read(&mut self, key: &str, entry: &Entry) -> syn::Result<()> {
        match key {
            "namespace" => self.namespace = Some(entry.text(check_namespace)?),
            "name" => self.name = Some(entry.text(check_name)?),
            "urn" => self.urn = Some(entry.text(check_urn)?),
            _ => self.topic = Some(entry.text(check_topic)?),
        }
        Ok(())
    }

    pub(crate) fn resolve(self, ident: &Ident) -> syn::Result<Identity> {
        self.with_defaults(&package::name(), &ident.unraw().to_string())
            .map_err(|message| syn::Error::new(ident.span(), message))
    }

    fn with_defaults(self, package: &str, type_name: &str) -> Result<Identity, String> {
        let named_by_urn = self.namespace.is_none() && self.name.is_none();
        let name = self.name.unwrap_or_else(|| type_name.to_owned());
        let full_name = match self.urn.as_deref().and_then(full_name_in) {
            Some(full_name) if named_by_urn => full_name.to_owned(),
            _ => {
                let namespace = self.namespace.unwrap_or_else(|| namespace_of(package));
                if check_namespace(&namespace).is_err() {
                    return Err(format!(
                        "the package name {package:?} gives no namespace; add `namespace = \"Shop.Billing\"`"
                    ));
                }
                format!("{namespace}:{name}")
            }
        };
        if full_name.len() > LONGEST_TOPIC {
            return Err(format!(
                "the namespace and name are {} bytes long, and a broker has room for {LONGEST_TOPIC}; shorten them",
                full_name.len()
            ));
        }
        Ok(Identity {
            name,
            urn: self
                .urn
                .unwrap_or_else(|| format!("{URN_PREFIX}{full_name}")),
            topic: self.topic.unwrap_or_else(|| full_name.replace('+', "-")),
            full_name,
        })
    }
}

/// The `Namespace:Name` of a URN of the usual form.
fn full_name_in(urn: &str) -> Option<&str> {
    let full_name = urn.strip_prefix(URN_PREFIX)?;
    let (namespace, name) = full_name.split_once(':')?;
    check_namespace(namespace).and(check_name(name)).ok()?;
    Some(full_name)
}

/// `shop-contracts` gives `Shop.Contracts`. No part may start with a digit, so `shop-2` gives `Shop2`.
fn namespace_of(package: &str) -> String {
    let mut namespace = String::new();
    for word in package.split(['-', '_']) {
        let mut letters = word.chars();
        let Some(first) = letters.next() else {
            continue;
        };
        if !namespace.is_empty() && !first.is_numeric() {
            namespace.push('.');
        }
        namespace.extend(first.to_uppercase().chain(letters));
    }
    namespace
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_numeric())
        && text
            .chars()
            .all(|each| each.is_alphanumeric() || each == '_')
}

fn check_namespace(text: &str) -> Result<(), String> {
    if text.split('.').all(is_identifier) {
        return Ok(());
    }
    Err("write identifiers with dots between them, such as \"Shop.Billing\"".to_owned())
}

fn check_name(text: &str) -> Result<(), String> {
    // .NET joins a nested class to its outer one with `+`.
    if text.split('+').all(is_identifier) {
        return Ok(());
    }
    Err("write one identifier, such as \"ChargePayment\"; the rest goes in `namespace`".to_owned())
}

fn check_urn(text: &str) -> Result<(), String> {
    // A header lists URNs with `;` between them.
    if text.contains(|each: char| each.is_whitespace() || each.is_control() || each == ';') {
        return Err("it cannot contain white space or `;`".to_owned());
    }
    let is_scheme = |scheme: &str| !scheme.is_empty() && !scheme.contains('.');
    match text.split_once(':') {
        Some((scheme, rest)) if is_scheme(scheme) && !rest.is_empty() && !rest.ends_with(':') => {
            Ok(())
        }
        _ => Err("write all of it, such as \"urn:message:Shop.Billing:ChargePayment\"".to_owned()),
    }
}

fn check_topic(text: &str) -> Result<(), String> {
    if !text
        .chars()
        .all(|each| each.is_alphanumeric() || "-_.:".contains(each))
    {
        return Err("use letters, digits, `-`, `_`, `.` and `:`".to_owned());
    }
    check_broker_name(text, LONGEST_TOPIC)
}

/// What topics and queues have in common.
pub(crate) fn check_broker_name(text: &str, longest: usize) -> Result<(), String> {
    if text.is_empty() || text.len() > longest {
        return Err(format!("it must be 1 to {longest} bytes long"));
    }
    match ["amq.", "nimbus."]
        .iter()
        .find(|prefix| text.starts_with(**prefix))
    {
        Some(prefix) => Err(format!("names that start with `{prefix}` are reserved")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_name_becomes_a_namespace() {
        for (package, namespace) in [
            ("shop-contracts", "Shop.Contracts"),
            ("shop_contracts", "Shop.Contracts"),
            ("shop--v2", "Shop.V2"),
            ("shop-2", "Shop2"),
            ("myShop", "MyShop"),
        ] {
            assert_eq!(namespace_of(package), namespace);
        }
    }

    #[test]
    fn a_package_without_a_name_asks_for_a_namespace() {
        let error = Naming::default().with_defaults("", "Pay").unwrap_err();
        assert!(error.contains("add `namespace"), "{error}");
    }

    #[test]
    fn names_that_peers_could_not_use_are_refused() {
        for text in [
            "",
            "Shop.",
            ".Shop",
            "Shop..Billing",
            "Shop Billing",
            "Shop::Billing",
            "1Shop",
        ] {
            assert!(check_namespace(text).is_err(), "{text:?}");
        }
        for text in ["", "Shop.Pay", "Pay+", "Pay now"] {
            assert!(check_name(text).is_err(), "{text:?}");
        }
        for text in [
            "",
            "Pay",
            "Shop.Billing:Pay",
            "urn:message:",
            "urn:a b",
            "urn:a;urn:b",
        ] {
            assert!(check_urn(text).is_err(), "{text:?}");
        }
        for text in [
            "",
            "a b",
            "a/b",
            "amq.topic",
            "nimbus.owner.x",
            &"x".repeat(221),
        ] {
            assert!(check_topic(text).is_err(), "{text:?}");
        }
    }
}
