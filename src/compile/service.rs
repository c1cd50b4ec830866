//! Compiles a source that is an HTTP service.

use std::sync::Arc;

use super::Compiler;
use crate::map;
use crate::plan::{Service, proxy_url, service_url};

impl Compiler<'_> {
    pub(super) fn service(&mut self, name: &str, service: &map::Service) -> Service {
        let map::Service {
            url,
            headers,
            user,
            password,
            secrets,
            oauth,
            connections,
            rate,
            retry,
            redirects,
            proxy,
            errors,
            is_odata,
            metadata,
        } = service;
        if let Some(Err(problem)) = url.literal().as_deref().map(service_url) {
            let message = format!("the source `{name}` cannot be used: {problem}");
            self.report
                .error("invalid-value", url.span, message)
                .hint("give the scheme and the host");
        }
        if let Some(proxy) = proxy
            && let Some(Err(problem)) = proxy.literal().as_deref().map(proxy_url)
        {
            let message = format!("the source `{name}` cannot be used: {problem}");
            self.report
                .error("invalid-value", proxy.span, message)
                .hint("name an HTTP or HTTPS proxy, with no path");
        }
        if let Some(oauth) = oauth {
            self.check_oauth(oauth, service);
        }
        let errors: Arc<[_]> = self.error_rules(errors, "errors").into();
        self.source_errors.push(errors.clone());
        let metadata = metadata.as_ref().and_then(|file| {
            let path = self.report.folder_of(file.span).join(&file.value);
            let bytes = self.inputs.bytes(&path, Some(file.span), self.report)?;
            Some(file.span.with_value(bytes))
        });
        Service {
            name: name.into(),
            url: url.clone(),
            headers: headers.clone(),
            user: user.clone(),
            password: password.clone(),
            secrets: secrets.clone(),
            oauth: oauth.clone(),
            connections: *connections,
            rate: *rate,
            retry: *retry,
            redirects: *redirects,
            proxy: proxy.clone(),
            errors,
            is_odata: *is_odata,
            metadata,
        }
    }
}
