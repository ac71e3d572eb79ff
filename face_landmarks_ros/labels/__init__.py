"""Reading labelled faces and boxes, in the formats that data sets and labelling tools use."""
