// A small trading company. The server gives at most 20 rows in one answer.
using { cuid, managed } from '@sap/cds/common';

service TradeService {
  entity Customers : cuid, managed {
    name    : String(40) not null;
    region  : String(10);
    card    : String(20);
    rating  : Integer @assert.range: [1, 5];
    blocked : Boolean default false;
  }

  entity Products : cuid {
    name : String(40) not null;
  }

  entity Orders : cuid, managed {
    customer     : Association to Customers;
    day          : Date;
    note         : String(40);
    total        : Decimal(12, 2) @Core.Computed;
    Posted       : Boolean default false;
    DeletionMark : Boolean default false;
    lines        : Composition of many OrderLines on lines.order = $self;
  } actions {
    action Post();
    action Unpost();
  }

  annotate Orders with { modifiedAt @odata.etag };

  entity OrderLines : cuid {
    order    : Association to Orders;
    product  : Association to Products;
    quantity : Integer not null;
    price    : Decimal(12, 2) default 0;
    cost     : Decimal(12, 2);
  }

  entity Stock : cuid {
    order    : Association to Orders;
    product  : Association to Products;
    quantity : Integer;
  }

  entity Prices {
    key name  : String(40);
    key since : Date;
        price : Decimal(12, 2);
  }
}
