//! What a handler's signature may look like. Questions about its types are left to the compiler.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, PatType, Safety, Signature, Type, Visibility};

use crate::errors::Errors;
use crate::syntax::{is_named, is_same, mentions, spelling, ungroup};

/// A function without its body, which is costly to parse and may be half typed.
pub(super) struct Function {
    pub(super) attributes: Vec<Attribute>,
    pub(super) signature: Signature,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<Visibility>()?;
        let signature = input.parse().map_err(|error: syn::Error| {
            syn::Error::new(error.span(), "`#[consumes]` goes on a free `async fn`")
        })?;
        input.parse::<TokenStream>()?;
        Ok(Self {
            attributes,
            signature,
        })
    }
}

impl Function {
    pub(super) fn arguments(&self) -> impl Iterator<Item = &PatType> {
        self.signature
            .inputs
            .iter()
            .filter_map(|input| match input {
                FnArg::Typed(argument) => Some(argument),
                FnArg::Receiver(_) => None,
            })
    }

    /// Whether its signature shows that it stands in an `impl`.
    pub(super) fn is_method(&self) -> bool {
        self.signature.receiver().is_some() || mentions(&self.signature, &["Self"])
    }

    pub(super) fn check(&self, messages: &[Type], errors: &mut Errors) {
        let signature = &self.signature;
        if self.is_method() {
            let receiver = signature.receiver().map(ToTokens::to_token_stream);
            errors.at(receiver.unwrap_or(signature.ident.to_token_stream()), "a handler is a free function, not a method; move it out of the `impl`, and take what it needs as `State<T>`");
            return;
        }
        if signature.asyncness.is_none() {
            let message = format!("a handler is async: write `async fn {}`", signature.ident);
            errors.at(signature.fn_token, message);
        }
        if let Safety::Unsafe(keyword) = &signature.safety {
            errors.at(
                keyword,
                "a handler cannot be `unsafe`: the bus could not keep its conditions",
            );
        }
        if let Some(second) = self
            .attributes
            .iter()
            .find(|each| is_named(each, &["consumes"]))
        {
            errors.at(second, "a function takes one `#[consumes]`; list its messages together: `#[consumes(A, B)]`");
        }
        if !signature.generics.params.is_empty() {
            errors.at(&signature.generics, GENERIC);
            return;
        }
        for PatType { ty, .. } in self.arguments() {
            if let Type::Reference(reference) = ungroup(ty) {
                let message = format!(
                    "a handler takes its arguments by value: write `{}`",
                    spelling(&reference.elem)
                );
                errors.at(ty, message);
            } else if mentions(ty, &["impl"]) {
                errors.at(ty, GENERIC);
            } else if messages.len() > 1 && messages.iter().any(|message| is_same(message, ty)) {
                let message = format!(
                    "a handler of several messages takes none as an argument; take a `ConsumeContext` and read `ctx.message::<{}>()`",
                    spelling(ty)
                );
                errors.at(ty, message);
            }
        }
    }
}

const GENERIC: &str = "a handler cannot be generic, as the bus could not choose its types; for a choice of implementations take `State<dyn Trait>`";
