"""A join in the mapper, from `order,product,quantity`: python map_join.py data/orders.txt out"""

import howdah


class PriceOrders(howdah.Job):
    products = howdah.Option("data/products.txt", file=True, help="Lines of product,name,cents.")

    def map_setup(self):
        with open(self.products, encoding="utf-8") as lines:
            rows = (line.split(",") for line in lines)
            self.table = {product: (name, int(cents)) for product, name, cents in rows}

    def map(self, offset, line):
        order, product, quantity = line.split(",")
        name, cents = self.table[product]
        yield order, (name, cents * int(quantity))


if __name__ == "__main__":
    PriceOrders.main()
