"""Draw a small decision tree on the iris flowers."""

from sklearn.datasets import load_iris

from sevenfold import DecisionTreeClassifier

iris = load_iris(as_frame=True)
tree = DecisionTreeClassifier(max_leaf_errors=4, random_state=0)
tree.fit(iris.data, iris.target_names[iris.target])
print(tree.rules())
tree.plot().figure.savefig("tree_rules.png", dpi=110)
