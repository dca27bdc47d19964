//! `#[endpoint]`

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Fields, Type};

use crate::errors::Errors;
use crate::identity::check_broker_name;
use crate::options::Grammar;
use crate::syntax::{allow_deprecated, docs, parse_type};
use crate::{gate, package};

const GRAMMAR: Grammar = Grammar {
    attribute: "endpoint",
    options: &[
        "name = \"billing\"",
        "produces(A, B)",
        "external",
        "consumes(A, B)",
        "crate = ::path::to::nimbus_core",
    ],
};

/// A broker allows 255 bytes, and the names that are derived from a queue's are longer than it.
const LONGEST_NAME: usize = 200;

#[derive(Default)]
struct Options {
    name: Option<String>,
    produces: Vec<Type>,
    external: bool,
    consumes: Vec<Type>,
    consumes_key: Option<Ident>,
    krate: Option<syn::Path>,
}

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let item = match parse_type(
        item,
        "`#[endpoint]` goes on a unit struct: `pub struct Billing;`",
    ) {
        Ok(item) => item,
        Err(tokens) => return tokens,
    };
    let mut errors = Errors::default();
    let options = parse_options(options, &mut errors);
    let ident = &item.ident;
    let name = options
        .name
        .clone()
        .unwrap_or_else(|| kebab_case(&ident.unraw().to_string()));
    if errors.is_empty() {
        errors.keep(check(&item, &options, &name));
    }

    let Options {
        produces,
        external,
        consumes,
        ..
    } = &options;
    let krate = package::core_path(options.krate.clone());
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let hosted = (!external).then(|| {
        quote! {
            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl #impl_generics #krate::__private::Hostable for #ident #type_generics #where_clause {
                const ENDPOINT: &'static ::core::primitive::str = #name;
            }
        }
    });
    // From a shared library these impls would collide with those of the real service's handlers.
    let counted = (package::is_binary() && !consumes.is_empty())
        .then(|| gate::count_external(&krate, ident, consumes));
    let registration = errors.is_empty().then(|| {
        let rust_type = package::item_path(ident);
        let docs = docs(&item.attrs);
        let site = package::site(&krate);
        quote! {
            #krate::__private::inventory::submit!(#krate::__private::Service {
                name: <#ident as #krate::Endpoint>::NAME,
                external: #external,
                consumes: &[#(<#consumes as #krate::Message>::contract),*],
                produces: &[#(<#produces as #krate::Message>::contract),*],
                docs: #docs,
                rust_type: #rust_type,
                site: #site,
            });
        }
    });
    let allow_deprecated = allow_deprecated(&item.attrs);
    quote! {
        #errors
        #item
        #allow_deprecated
        const _: () = {
            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl #impl_generics #krate::Endpoint for #ident #type_generics #where_clause {
                const NAME: &'static ::core::primitive::str = #name;
            }
            #hosted
            #counted
            #registration
        };
    }
}

fn parse_options(tokens: TokenStream, errors: &mut Errors) -> Options {
    let mut options = Options::default();
    GRAMMAR.parse(tokens, errors, |key, entry| {
        match key {
            "name" => options.name = Some(entry.text(check_name)?),
            "produces" => options.produces = entry.types()?,
            "external" => options.external = entry.flag().map(|_| true)?,
            "consumes" => {
                options.consumes = entry.types()?;
                options.consumes_key = Some(entry.key);
            }
            _ => options.krate = Some(entry.path()?),
        }
        Ok(())
    });
    options
}

fn check(item: &DeriveInput, options: &Options, name: &str) -> syn::Result<()> {
    let ident = &item.ident;
    let is_unit = matches!(&item.data, Data::Struct(data) if matches!(data.fields, Fields::Unit));
    if !is_unit || !item.generics.params.is_empty() {
        let message = format!(
            "an endpoint is only a name, so write `struct {ident};`; handlers get their data through `State<T>`"
        );
        return Err(syn::Error::new(ident.span(), message));
    }
    if let Some(key) = options.consumes_key.as_ref().filter(|_| !options.external) {
        let message = format!(
            "only an `external` endpoint lists what it consumes; add `external` if this service is written elsewhere, or else mark its handlers `#[consumes(Message, endpoint = {ident})]`"
        );
        return Err(syn::Error::new(key.span(), message));
    }
    check_name(name).map_err(|problem| {
        let message = format!("{name:?} cannot name a queue: {problem}; add `name = \"...\"`");
        syn::Error::new(ident.span(), message)
    })
}

fn check_name(name: &str) -> Result<(), String> {
    check_broker_name(name, LONGEST_NAME)?;
    let is_safe = |each: char| each.is_ascii_alphanumeric() || "-_.".contains(each);
    if !name.starts_with(|first: char| first.is_ascii_alphanumeric()) || !name.chars().all(is_safe)
    {
        return Err("a queue's name has ASCII letters, digits, `-`, `_` and `.`, and starts with a letter or digit".to_owned());
    }
    match ["_error", "_skipped"]
        .iter()
        .find(|suffix| name.ends_with(**suffix))
    {
        Some(suffix) => Err(format!(
            "a queue whose name ends in `{suffix}` holds what another endpoint set aside"
        )),
        None => Ok(()),
    }
}

fn kebab_case(name: &str) -> String {
    let mut words = Vec::new();
    for part in name.split('_').filter(|part| !part.is_empty()) {
        let letters: Vec<char> = part.chars().collect();
        let mut word = String::new();
        for (index, letter) in letters.iter().enumerate() {
            let before_lower = letters
                .get(index + 1)
                .is_some_and(|next| next.is_lowercase());
            if index > 0
                && letter.is_uppercase()
                && (before_lower || !letters[index - 1].is_uppercase())
            {
                words.push(std::mem::take(&mut word));
            }
            word.extend(letter.to_lowercase());
        }
        words.push(word);
    }
    words.join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_name_becomes_kebab_case() {
        for (type_name, name) in [
            ("Billing", "billing"),
            ("OrderHistory", "order-history"),
            ("HTTPGateway", "http-gateway"),
            ("LegacyERP", "legacy-erp"),
            ("S3Archive", "s3-archive"),
            ("BillingV2", "billing-v2"),
            ("_Old_Billing", "old-billing"),
        ] {
            assert_eq!(kebab_case(type_name), name);
        }
    }

    #[test]
    fn a_name_must_be_safe_for_a_queue() {
        for name in [
            "",
            "a b",
            "a/b",
            "a:b",
            "..",
            "-a",
            "größe",
            "amq.a",
            "a_error",
            "a_skipped",
            &"a".repeat(201),
        ] {
            assert!(check_name(name).is_err(), "{name:?}");
        }
        for name in ["billing", "ChargeCard", "shop.billing_v2", "error"] {
            assert_eq!(check_name(name), Ok(()));
        }
    }
}
