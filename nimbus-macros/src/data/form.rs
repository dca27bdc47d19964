//! The derive behind unit structs and field-less enums. It is a derive, and not part of the
//! attribute, so that `cfg` and `cfg_attr` on variants are already settled.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Data, DataEnum, DeriveInput, Fields, Ident, LitStr, Path, Token, Variant};

use super::attrs::{self, Settings};
use super::case;
use crate::syntax::allow_deprecated;

/// With any other serde setting the user has chosen a form, and serde's own derive gives it.
const ON_TYPE: &[&str] = &[
    "rename",
    "rename_all",
    "deny_unknown_fields",
    "crate",
    "expecting",
];
const ON_VARIANT: &[&str] = &[
    "rename",
    "alias",
    "other",
    "skip",
    "skip_serializing",
    "skip_deserializing",
];

/// Whether `item` is a unit struct or a field-less enum whose form the user has left to us.
pub(super) fn applies(item: &DeriveInput) -> bool {
    let only = |attrs, known| Settings::serde(attrs).other_than(known).is_none();
    let plain = item.generics.params.is_empty() && only(&item.attrs, ON_TYPE);
    match &item.data {
        Data::Struct(data) => plain && matches!(data.fields, Fields::Unit),
        Data::Enum(data) => {
            let is_bare = |v: &Variant| matches!(v.fields, Fields::Unit);
            plain
                && !data.variants.is_empty()
                && (data.variants.iter()).all(|v| is_bare(v) && only(&v.attrs, ON_VARIANT))
        }
        Data::Union(_) => false,
    }
}

pub(crate) fn derive(item: &DeriveInput) -> syn::Result<TokenStream> {
    let (by_name, krate) = options(item)?;
    let ident = &item.ident;
    let serde = Settings::serde(&item.attrs);
    let renamed = Settings::schemars(&item.attrs)
        .read("rename")
        .or(serde.read("rename"));
    let name = renamed.map_or_else(|| ident.unraw().to_string(), |name| name.value());
    let description = attrs::description(&item.attrs);
    let support = quote!(#krate::__private::wire);

    let mut allow = allow_deprecated(&item.attrs);
    let mut error = None;
    let implementation = match &item.data {
        Data::Enum(data) => {
            allow = allow.or_else(|| {
                data.variants
                    .iter()
                    .find_map(|v| allow_deprecated(&v.attrs))
            });
            // The traits are implemented even so, which keeps the error from cascading.
            let variants = variants(ident, data, &serde, &support).unwrap_or_else(|cause| {
                error = Some(cause.into_compile_error());
                Vec::new()
            });
            let idents: Vec<_> = data.variants.iter().map(|v| &v.ident).collect();
            let positions = 0..idents.len();
            quote! {
                #support::implement!(#ident, #name, #support::Enumeration<#ident> = #support::Enumeration {
                    name: #name,
                    description: #description,
                    by_name: #by_name,
                    variants: &[#(#variants),*],
                    position: |value| match *value { #(#ident::#idents => #positions),* },
                });
            }
        }
        _ => {
            let closed = serde.has("deny_unknown_fields");
            quote! {
                #support::implement!(#ident, #name, #support::Unit<#ident> = #support::Unit {
                    name: #name,
                    description: #description,
                    closed: #closed,
                    make: || #ident,
                });
            }
        }
    };
    Ok(quote!(#error #allow const _: () = { #implementation };))
}

/// Reads `#[wire_form(names, path::to::nimbus_core)]`, where `names,` is optional.
fn options(item: &DeriveInput) -> syn::Result<(bool, Path)> {
    let mut attrs = item.attrs.iter();
    let Some(attr) = attrs.find(|attr| attr.path().is_ident("wire_form")) else {
        return Err(syn::Error::new_spanned(&item.ident, "use `#[payload]`"));
    };
    attr.parse_args_with(|input: ParseStream| {
        let by_name = input.peek(Ident) && input.peek2(Token![,]);
        if by_name {
            input.parse::<Ident>()?;
            input.parse::<Token![,]>()?;
        }
        Ok((by_name, input.parse()?))
    })
}

fn variants(
    owner: &Ident,
    data: &DataEnum,
    container: &Settings,
    support: &TokenStream,
) -> syn::Result<Vec<TokenStream>> {
    let mut others = (data.variants.iter()).filter(|v| Settings::serde(&v.attrs).has("other"));
    if let Some(second) = others.nth(1) {
        let message = "only one variant can be `#[serde(other)]`";
        return Err(syn::Error::new_spanned(&second.ident, message));
    }

    let describe = |variant: &Variant| {
        let ident = &variant.ident;
        let serde = Settings::serde(&variant.attrs);
        let name = |own: Option<LitStr>, rule: Option<LitStr>| match (own, rule) {
            (Some(own), _) => Ok(own.value()),
            (None, Some(rule)) => case::of_variant(&ident.unraw().to_string(), &rule),
            (None, None) => Ok(ident.unraw().to_string()),
        };
        let unless = |skip: &str, name: String| {
            if serde.has("skip") || serde.has(skip) {
                quote!(::core::option::Option::None)
            } else {
                quote!(::core::option::Option::Some(#name))
            }
        };
        let written = name(serde.written("rename"), container.written("rename_all"))?;
        let written = unless("skip_serializing", written);
        let read = name(serde.read("rename"), container.read("rename_all"))?;
        let read = unless("skip_deserializing", read);
        let aliases = serde.values("alias");
        let other = serde.has("other");
        let description = attrs::description(&variant.attrs);
        Ok(quote! {
            #support::Variant {
                written: #written,
                read: #read,
                aliases: &[#(#aliases),*],
                number: #owner::#ident as ::core::primitive::i128,
                other: #other,
                description: #description,
                make: || #owner::#ident,
            }
        })
    };
    data.variants.iter().map(describe).collect()
}
