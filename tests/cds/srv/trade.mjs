// The business rules of the service: an order has a total, and posting it takes its goods from the stock.
import cds from '@sap/cds';

const { DELETE, INSERT, SELECT, UPDATE } = cds.ql;

export default function (service) {
  const { Orders, OrderLines, Stock } = service.entities;

  service.before(['CREATE', 'UPDATE'], Orders, ({ data }) => {
    if (data.lines) data.total = data.lines.reduce((sum, line) => sum + line.quantity * (line.price ?? 0), 0);
  });

  async function unpost(ID) {
    await DELETE.from(Stock).where({ order_ID: ID });
    await UPDATE(Orders, ID).with({ Posted: false });
  }

  service.on('Unpost', Orders, ({ params: [{ ID }] }) => unpost(ID));

  service.on('Post', Orders, async (request) => {
    const [{ ID }] = request.params;
    await unpost(ID);
    for (const { product_ID, quantity } of await SELECT.from(OrderLines).where({ order_ID: ID })) {
      const { left } = await SELECT.one`sum(quantity) as left`.from(Stock).where({ product_ID });
      if (left < quantity) request.reject(409, `The stock is short by ${quantity - left}`);
      await INSERT.into(Stock).entries({ order_ID: ID, product_ID, quantity: -quantity });
    }
    await UPDATE(Orders, ID).with({ Posted: true });
  });
}
