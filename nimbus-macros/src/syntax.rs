//! Small questions about the user's tokens.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DeriveInput, Field, Meta, Type};

/// The tokens as a person would write them.
pub(crate) fn spelling(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string().replace(' ', "")
}

pub(crate) fn is_same(one: &impl ToTokens, other: &impl ToTokens) -> bool {
    spelling(one) == spelling(other)
}

/// Whether one of `words` occurs in the tokens, at any depth.
pub(crate) fn mentions(tokens: &impl ToTokens, words: &[&str]) -> bool {
    tokens.to_token_stream().into_iter().any(|tree| match tree {
        TokenTree::Ident(ident) => words.iter().any(|word| ident == word),
        TokenTree::Group(group) => mentions(&group.stream(), words),
        TokenTree::Punct(_) | TokenTree::Literal(_) => false,
    })
}

/// The type inside parentheses, and inside the invisible ones that `macro_rules!` adds.
pub(crate) fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        Type::Paren(paren) => ungroup(&paren.elem),
        other => other,
    }
}

/// Whether the attribute's path ends in one of `names`.
pub(crate) fn is_named(attribute: &Attribute, names: &[&str]) -> bool {
    let last = attribute.path().segments.last();
    last.is_some_and(|segment| names.iter().any(|name| segment.ident == name))
}

/// The `#[cfg]` attributes, to repeat on what is generated for their field or argument.
pub(crate) fn conditions(attributes: &[Attribute]) -> TokenStream {
    let conditions = attributes.iter().filter(|each| each.path().is_ident("cfg"));
    quote!(#(#conditions)*)
}

/// The doc comment as a slice of strings. They stay expressions, as `include_str!` may be one.
pub(crate) fn docs(attributes: &[Attribute]) -> TokenStream {
    let lines = attributes.iter().filter_map(|each| match &each.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
        _ => None,
    });
    quote!(&[#(#lines),*])
}

/// Lets generated code name a deprecated item. Elsewhere an `allow` could clash with a `forbid`.
pub(crate) fn allow_deprecated(attributes: &[Attribute]) -> Option<TokenStream> {
    let deprecated = attributes
        .iter()
        .any(|each| each.path().is_ident("deprecated"));
    deprecated.then(|| quote!(#[allow(deprecated)]))
}

/// Every field, also those of an enum's variants.
pub(crate) fn fields_mut(item: &mut DeriveInput) -> Vec<&mut Field> {
    match &mut item.data {
        Data::Struct(data) => data.fields.iter_mut().collect(),
        Data::Enum(data) => data
            .variants
            .iter_mut()
            .flat_map(|each| &mut each.fields)
            .collect(),
        Data::Union(data) => data.fields.named.iter_mut().collect(),
    }
}

/// Parses a struct or an enum. Anything else is given back with `expectation` as its error.
pub(crate) fn parse_type(
    tokens: TokenStream,
    expectation: &str,
) -> Result<DeriveInput, TokenStream> {
    syn::parse2(tokens.clone()).map_err(|error| {
        let is_type = tokens.clone().into_iter().any(
            |tree| matches!(tree, TokenTree::Ident(word) if word == "struct" || word == "enum"),
        );
        // The compiler reports a half-typed struct itself.
        let error =
            (!is_type).then(|| syn::Error::new(error.span(), expectation).to_compile_error());
        quote!(#error #tokens)
    })
}
