//! A handler's registration, and the call that the bus makes.
//!
//! The compiler reports one mistake once if each use of a user's type has the same form and span.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ReturnType, Type};

use super::Options;
use super::signature::Function;
use crate::syntax::conditions;
use crate::{gate, package};

pub(super) fn registration(
    krate: &syn::Path,
    options: &Options,
    function: &Function,
) -> TokenStream {
    let Options {
        messages,
        produces,
        draining,
        ..
    } = options;
    let ident = &function.signature.ident;
    let path = package::item_path(ident);
    let consumes = messages.iter().map(|message| {
        if *draining {
            quote!(<#message as #krate::Message>::contract)
        } else {
            gate::checked_contract(krate, message, &gate::handler_counts(krate, message))
        }
    });
    let endpoint = options.endpoint.as_ref().map_or_else(
        || quote!(None),
        |endpoint| quote!(Some(<#endpoint as #krate::__private::Hostable>::ENDPOINT)),
    );
    let site = package::site(krate);
    let dispatch = dispatch(krate, messages, function);
    quote! {
        #krate::__private::register_handler! {
            #ident,
            {
                function: #path,
                endpoint: ::core::option::Option::#endpoint,
                consumes: &[#(#consumes),*],
                produces: &[#(<#produces as #krate::Message>::contract),*],
                draining: #draining,
                site: #site,
            }
            { #dispatch }
        }
    }
}

/// The fields of `Callable`, which exists only with the bus.
fn dispatch(krate: &syn::Path, messages: &[Type], function: &Function) -> TokenStream {
    let ident = &function.signature.ident;
    let [call, context, handler] =
        ["call", "context", "handler"].map(|name| Ident::new(name, Span::mixed_site()));
    let itself = |message: &Type| quote!(<#message as #krate::Message>::Itself);
    let message = match messages {
        [message] => itself(message),
        _ => quote!(#krate::__private::SeveralMessages),
    };
    let (states, arguments): (Vec<_>, Vec<_>) = function
        .arguments()
        .map(|argument| {
            let (conditions, ty) = (conditions(&argument.attrs), &argument.ty);
            let argument = quote!(<#ty as #krate::__private::Argument<#message>>);
            (
                quote!(#conditions #argument::STATE),
                quote!(#conditions #argument::take(#call)?),
            )
        })
        .unzip();

    // The return type is left to inference, as it may hold an `impl Trait`.
    let output = match &function.signature.output {
        ReturnType::Default => quote_spanned!(ident.span()=> _),
        ReturnType::Type(_, ty) => quote_spanned!(ty.span()=> _),
    };
    let future = quote_spanned!(ident.span()=> _);
    let first = itself(&messages[0]);
    let others = messages[1..].iter().map(|other| {
        let answer = quote_spanned!(other.span()=> _);
        let other = itself(other);
        quote!(#krate::__private::check_another::<#first, #other, #answer>)
    });
    quote! {
        states: &[#(#states),*],
        run: |#context| #krate::__private::run::<#first, #future, #output>(
            #context,
            &[#(#others),*],
            |#call| {
                // As a value, so that Clippy does not call a handler without `await` needlessly async.
                let #handler = #ident;
                ::core::result::Result::Ok(#handler(#(#arguments),*))
            },
        ),
    }
}
