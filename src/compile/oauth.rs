//! Checks a source's `oauth` section against the rest of the source.

use super::Compiler;
use crate::map;
use crate::plan::{OAuth, service_url};

impl Compiler<'_> {
    pub(super) fn check_oauth(&mut self, oauth: &OAuth, service: &map::Service) {
        let url = &oauth.token_url;
        if let Some(Err(problem)) = url.literal().as_deref().map(service_url) {
            let message = format!("`token_url` cannot be used: {problem}");
            self.report
                .error("invalid-value", url.span, message)
                .hint("give the scheme and the host");
        }
        if let (Some(token), Some(secret)) = (&oauth.refresh_token, service.secrets.first()) {
            let message = format!(
                "one `refresh_token` cannot be split between callers with their own `${{secret:{secret}}}`"
            );
            self.report
                .error("conflicting-keys", token.span, message)
                .hint("remove one of them, or declare a source for each grant");
        }
        let basic = service.user.as_ref().or(service.password.as_ref());
        let mut headers = service.headers.iter();
        let authorization = headers.find(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if let Some(header) = authorization.map(|(_, value)| value).or(basic)
            && oauth.query_param.is_none()
            && !header.is_optional()
        {
            let message = "`oauth` sends its token in `Authorization`, so the source cannot set it";
            self.report
                .error("conflicting-keys", header.span, message)
                .hint("remove it, or send the token in the query with `query_param`");
        }
    }
}
