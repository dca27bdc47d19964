//! Reads the user's `serde`, `schemars` and `derive` attributes. What is malformed is passed
//! over, because the derive that owns it reports it better.

use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Lit, LitStr, Meta, MetaList, Path, Token};

/// The items of every `#[serde(...)]`, or every `#[schemars(...)]`, on one thing.
pub(super) struct Settings(Vec<Meta>);

impl Settings {
    pub(super) fn serde(attrs: &[Attribute]) -> Self {
        Self::of("serde", attrs)
    }

    pub(super) fn schemars(attrs: &[Attribute]) -> Self {
        Self::of("schemars", attrs)
    }

    fn of(owner: &str, attrs: &[Attribute]) -> Self {
        let lists = attrs.iter().filter_map(|attr| list_named(owner, attr));
        Self(lists.flat_map(items).collect())
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.iter().any(|meta| meta.path().is_ident(key))
    }

    /// The first key that is not among `known`.
    pub(super) fn other_than(&self, known: &[&str]) -> Option<&Path> {
        let mut paths = self.0.iter().map(Meta::path);
        paths.find(|path| !known.iter().any(|key| path.is_ident(key)))
    }

    /// The value of each `key = "value"`.
    pub(super) fn values(&self, key: &str) -> Vec<LitStr> {
        let named = self.0.iter().filter(|meta| meta.path().is_ident(key));
        named.filter_map(string_value).collect()
    }

    /// The value of `key = ".."` or `key(serialize = "..")`.
    pub(super) fn written(&self, key: &str) -> Option<LitStr> {
        self.directed(key, "serialize")
    }

    /// The value of `key = ".."` or `key(deserialize = "..")`.
    pub(super) fn read(&self, key: &str) -> Option<LitStr> {
        self.directed(key, "deserialize")
    }

    fn directed(&self, key: &str, direction: &str) -> Option<LitStr> {
        let mut named = self.0.iter().filter(|meta| meta.path().is_ident(key));
        named.find_map(|meta| match meta {
            Meta::List(list) => Self(items(list)).values(direction).pop(),
            _ => string_value(meta),
        })
    }
}

fn list_named<'a>(name: &str, attr: &'a Attribute) -> Option<&'a MetaList> {
    match &attr.meta {
        Meta::List(list) if list.path.is_ident(name) => Some(list),
        _ => None,
    }
}

fn items(list: &MetaList) -> Vec<Meta> {
    list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
        .map_or_else(|_| Vec::new(), |items| items.into_iter().collect())
}

fn string_value(meta: &Meta) -> Option<LitStr> {
    let mut value = &meta.require_name_value().ok()?.value;
    // A literal that came through `macro_rules!` is wrapped in an invisible group.
    while let Expr::Group(group) = value {
        value = &group.expr;
    }
    match value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.clone()),
        _ => None,
    }
}

/// The doc comment, as one text.
pub(super) fn description(attrs: &[Attribute]) -> String {
    let docs = attrs.iter().filter(|attr| attr.path().is_ident("doc"));
    let lines: Vec<_> = docs
        .filter_map(|attr| string_value(&attr.meta))
        .map(|line| line.value().trim().to_owned())
        .collect();
    lines.join("\n").trim().to_owned()
}

fn last_name(path: &Path) -> String {
    let last = path.segments.last();
    last.map(|segment| segment.ident.to_string())
        .unwrap_or_default()
}

/// The names of the derived traits, without their paths.
pub(super) fn derives(attrs: &[Attribute]) -> Vec<String> {
    let derives = Settings::of("derive", attrs).0;
    derives.iter().map(|meta| last_name(meta.path())).collect()
}

/// Removes the `unwanted` items from each `#[owner(...)]`, and returns them.
pub(super) fn take(
    owner: &str,
    attrs: &mut [Attribute],
    unwanted: impl Fn(&str) -> bool,
) -> Vec<Meta> {
    let mut taken = Vec::new();
    for attr in attrs.iter_mut().filter(|attr| attr.path().is_ident(owner)) {
        let Meta::List(list) = &mut attr.meta else {
            continue;
        };
        let (removed, kept): (Vec<_>, Vec<_>) = items(list)
            .into_iter()
            .partition(|meta| unwanted(&last_name(meta.path())));
        if !removed.is_empty() {
            list.tokens = quote!(#(#kept),*);
            taken.extend(removed);
        }
    }
    taken
}
