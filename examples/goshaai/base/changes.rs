//! Decides which requests may change which sets, and answers them.

use serde_json::{Value, json};

use super::address::Segment;
use super::call::Call;
use super::configuration::{Role, Set};
use super::data::Data;
use super::http::Response;
use super::object::Kind;
use super::reading::{Row, View, address_of};
use super::refusal::{Outcome, Refusal};
use super::writing;

impl Call<'_> {
    pub fn act(
        &self,
        set: &Set,
        key: &Value,
        action: &Segment,
        data: &mut Data,
    ) -> Outcome<Response> {
        self.options.allow(&["PostingModeOperational"])?;
        self.options.parsed::<bool>("PostingModeOperational")?;
        let is_bound = set.role == Role::Stored && set.object.kind == Kind::Document;
        let act = match action.name.as_str() {
            "Post" if is_bound => writing::post,
            "Unpost" if is_bound => writing::unpost,
            name => return Err(Refusal::new(400, 11, format!("Метод {name} не найден"))),
        };
        if !self.request.body.is_empty()
            || action
                .arguments
                .as_ref()
                .is_some_and(|given| !given.is_empty())
        {
            return Err(Refusal::new(400, 2, "Метод не принимает тела и аргументов"));
        }
        act(
            self.view.configuration,
            data,
            &set.object,
            &*self.view.one(set, key)?,
        )?;
        Ok(Response::new(200, "text/plain", ""))
    }

    /// `If-Match` is ignored.
    pub fn write(&self, set: &Set, key: Option<Value>, data: &mut Data) -> Outcome<Response> {
        self.options.allow(&[])?;
        let (method, object) = (self.request.method.as_str(), &*set.object);
        let is_constant = object.kind == Kind::Constant;
        let (status, row) = match (&set.role, method, key) {
            (Role::Section(_), ..) => {
                return Err(Refusal::new(
                    400,
                    13,
                    "Строка табличной части записывается только с объектом",
                ));
            }
            (Role::Stored, "POST", None) if !is_constant => {
                let mut sent = self.sent()?;
                if self.ignores_sent_keys {
                    sent["Ref_Key"] = Value::Null;
                }
                (
                    if object.is_referable() { 201 } else { 200 },
                    writing::create(data, object, &sent)?,
                )
            }
            (Role::Stored, "PATCH", Some(key)) => (
                200,
                writing::change(data, object, &*self.view.one(set, &key)?, &self.sent()?)?,
            ),
            (Role::Stored, "DELETE", Some(key)) if !is_constant => {
                writing::destroy(
                    self.view.configuration,
                    data,
                    object,
                    &*self.view.one(set, &key)?,
                );
                return Ok(Response::new(204, "text/plain", ""));
            }
            (Role::RecordSets, "PATCH", Some(mut key)) => {
                writing::rewrite_records(data, object, &key, &self.sent()?)?;
                key["RecordSet"] = json!([]);
                let written = View { data, ..self.view }
                    .one(set, &key)
                    .map(Row::into_owned);
                return self.entity(200, set, &written.unwrap_or(key));
            }
            _ => return Err(Refusal::method(method)),
        };
        if !self.view.user.may_see(&object.name, &row) {
            return Err(Refusal::rights());
        }
        let response = self.entity(status, set, &row)?;
        Ok(match method {
            "POST" => response.with(
                "Location",
                &format!(
                    "{}/{}",
                    self.root(),
                    address_of(set, &row).replace(char::is_control, "")
                ),
            ),
            _ => response,
        })
    }

    /// Without `$format`, the body is taken for Atom.
    fn sent(&self) -> Outcome<Value> {
        let sent = Some(self.request.json())
            .filter(|sent| sent.is_object() && self.options.get("$format").is_some());
        sent.ok_or_else(|| Refusal::new(400, 3, "Не удалось разобрать тело запроса"))
    }
}
