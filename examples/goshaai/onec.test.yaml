# routegate test examples/goshaai/onec.test.yaml
map: onec.saved.yaml

x-sale: &sale
  Ref_Key: ffffffff-0000-0000-0000-000000000001
  Организация_Key: aaaaaaaa-0000-0000-0000-000000000001
  Posted: false
  Товары: []
  Услуги: []

x-posting: &posting
  name: Документ.РеализацияТоваров
  id: ffffffff-0000-0000-0000-000000000001
  posted: true

tests:
  менеджер проводит реализацию своей организации:
    as: Менеджер
    upstream:
      GET /Document_РеализацияТоваров(*): { json: *sale }
      POST /Document_РеализацияТоваров(*)/Post:
        then:
          GET /Document_РеализацияТоваров(*): { json: { <<: *sale, Posted: true } }
    call: setDocumentPosted
    args: *posting
    result:
      data: { Posted: true }

  чужой реализации для менеджера не существует:
    as: Менеджер
    upstream:
      GET /Document_РеализацияТоваров(*):
        json: { <<: *sale, Организация_Key: aaaaaaaa-0000-0000-0000-000000000002 }
    call: setDocumentPosted
    args: *posting
    expect: NOT_FOUND
    sent: []

  себестоимость скрыта от менеджера:
    as: Менеджер
    call: query
    args:
      text: SELECT Себестоимость FROM Документ.РеализацияТоваров.Товары
    upstream:
      GET /Document_РеализацияТоваров:
        json: { value: [] }
    expect: INVALID_ARGUMENT
