//! 1C's errors, with their statuses and codes.

use quick_xml::escape::escape;
use serde_json::json;

use super::http::Response;

pub type Outcome<T> = Result<T, Refusal>;

#[derive(Debug)]
pub struct Refusal {
    status: u16,
    code: i8,
    pub text: String,
}

impl Refusal {
    pub fn new(status: u16, code: i8, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { status, code, text }
    }

    pub fn business(text: impl Into<String>) -> Self {
        Self::new(500, -1, text)
    }

    pub fn option(text: &str) -> Self {
        Self::new(400, 14, format!("Ошибка при разборе опции запроса: {text}"))
    }

    pub fn segment(name: &str) -> Self {
        Self::new(400, 6, format!("Сегмент пути {name} не найден!"))
    }

    pub fn no_entity() -> Self {
        Self::new(404, 9, "Экземпляр сущности не найден")
    }

    pub fn key_exists() -> Self {
        Self::new(400, 15, "Запись с такими ключевыми полями уже существует")
    }

    pub fn method(method: &str) -> Self {
        Self::new(405, 19, format!("Метод {method} здесь недопустим"))
    }

    pub fn rights() -> Self {
        Self::new(401, 20, "Нарушение прав доступа!")
    }

    pub fn to_json(&self) -> Response {
        let message = json!({ "lang": "ru", "value": self.text });
        let error = json!({ "code": self.code.to_string(), "message": message });
        Response::json(self.status, &json!({ "odata.error": error }))
    }

    pub fn to_xml(&self) -> Response {
        let body = format!(
            "\u{feff}<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <m:error xmlns:m=\"http://schemas.microsoft.com/ado/2007/08/dataservices/metadata\">\n\
             \t<m:code>{}</m:code>\n\t<m:message>{}</m:message>\n</m:error>",
            self.code,
            escape(self.text.as_str())
        );
        Response::new(self.status, "application/xml", body)
    }
}
