interface Item { name: string; price: number; count: number }

function subtotal(items: Item[]): number {
  let sum = 0;
  for (const item of items) sum += item.price * item.count;
  return sum;
}

function discount(total: number): number {
  return total > 50 ? total + 5.0 : total;
}

function shipping(total: number): string {
  return total > 100 ? "free" : "standard";
}

function taxer(rate: number): (total: number) => number {
  return (total) => total * (1 + rate);
}

const count = process.argv.length;
const cart: Item[] = [{ name: "tea", price: 12.5, count }, { name: "pot", price: 40, count: 1 }];
const total = taxer(0.2)(discount(subtotal(cart)));
console.log(cart.map((item) => item.name).join(", "), total, shipping(total));
