//! What is emitted beside an error, so that the code that uses the type stays quiet.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Attribute, Data, DeriveInput, parse_quote};

use crate::syntax::{fields_mut, mentions};

/// The item, with impls of serde's and schemars' traits and of each of `others`: a trait and its items.
pub(crate) fn expand(
    krate: &syn::Path,
    mut item: DeriveInput,
    others: &[(TokenStream, TokenStream)],
) -> TokenStream {
    let private = quote!(#krate::__private);
    let derives = |name: &str| {
        let mut lists = item
            .attrs
            .iter()
            .filter(|each| each.path().is_ident("derive"));
        lists.any(|each| mentions(each, &[name]))
    };
    let (serialize, deserialize, schema) = (
        derives("Serialize"),
        derives("Deserialize"),
        derives("JsonSchema"),
    );
    if !(serialize || deserialize || schema) {
        remove_helpers(&mut item);
    }

    let ident = &item.ident;
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let mut tokens = quote!(#item);
    if !serialize {
        tokens.extend(quote! {
            impl #impl_generics #private::serde::Serialize for #ident #type_generics #where_clause {
                fn serialize<__S: #private::serde::Serializer>(&self, _: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                    ::core::unreachable!()
                }
            }
        });
    }
    if !deserialize {
        let mut generics = item.generics.clone();
        generics.params.insert(0, parse_quote!('__de));
        let (impl_generics, ..) = generics.split_for_impl();
        tokens.extend(quote! {
            impl #impl_generics #private::serde::Deserialize<'__de> for #ident #type_generics #where_clause {
                fn deserialize<__D: #private::serde::Deserializer<'__de>>(_: __D) -> ::core::result::Result<Self, __D::Error> {
                    ::core::unreachable!()
                }
            }
        });
    }
    if !schema {
        tokens.extend(quote! {
            impl #impl_generics #private::schemars::JsonSchema for #ident #type_generics #where_clause {
                fn schema_name() -> ::std::borrow::Cow<'static, str> { ::core::unreachable!() }
                fn json_schema(_: &mut #private::schemars::SchemaGenerator) -> #private::schemars::Schema {
                    ::core::unreachable!()
                }
            }
        });
    }

    let mut bounded = item.generics.clone();
    let predicates = &mut bounded.make_where_clause().predicates;
    predicates.push(parse_quote!(Self: ::core::marker::Send + 'static));
    for (name, items) in others {
        tokens.extend(quote!(impl #impl_generics #name for #ident #type_generics where #predicates { #items }));
    }
    tokens
}

/// Without the derives, their attributes would be errors of their own.
fn remove_helpers(item: &mut DeriveInput) {
    let keep = |attribute: &Attribute| {
        let path = attribute.path();
        let is_helper = ["serde", "schemars", "validate"]
            .iter()
            .any(|name| path.is_ident(name));
        !(is_helper || path.is_ident("cfg_attr") && mentions(attribute, &["serde", "schemars"]))
    };
    item.attrs.retain(keep);
    if let Data::Enum(data) = &mut item.data {
        for variant in &mut data.variants {
            variant.attrs.retain(keep);
        }
    }
    for field in fields_mut(item) {
        field.attrs.retain(keep);
    }
}
