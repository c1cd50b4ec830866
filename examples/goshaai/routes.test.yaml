# routegate test -c examples/goshaai/routes.yaml
tests:
  менеджер видит только свой регион:
    as: Менеджер
    call: query
    args:
      text: SELECT наименование FROM контрагенты
    result:
      rows:
        - наименование: Чайная у причала

  расчётный счёт скрыт даже от администратора:
    as: Администратор
    call: query
    args:
      text: SELECT расчётный_счёт FROM контрагенты
    expect: INVALID_ARGUMENT

  отмена проведения возвращает товар на склад:
    as: Менеджер
    read_only: false
    steps:
      - call: setDocumentPosted
        args:
          name: Документ.РеализацияТоваров
          id: 1
          posted: false
      - call: query
        args:
          text: SELECT sum(количество) AS остаток FROM остатки_товаров WHERE товар = 1
        result:
          rows:
            - остаток: 50
